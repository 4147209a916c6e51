import numpy as np
import pytest
import trimesh

from puppet_pose.errors import InputError
from puppet_pose.workcell.capsules import transform_points
from puppet_pose.workcell.robot_description import fit_capsule, parse_robot_description
from puppet_pose.workcell.robot_mask import compute_robot_mask
from puppet_pose.workcell.robot_model import RobotModel, RobotSettings
from puppet_pose.workcell.simulation.iiwa import compute_link_poses, compute_working_angles
from puppet_pose.workcell.simulation.sensor import CameraSpec

URDF = """<?xml version="1.0" encoding="UTF-8"?>
<robot name="arm">
  <link name="table"><collision><geometry><box size="3 3 0.1"/></geometry></collision></link>
  <link name="base"><visual><geometry><sphere radius="0.1"/></geometry></visual></link>
  <link name="upper"><collision>
    <origin xyz="0.3 0 0" rpy="0 1.5708 0"/>
    <geometry><cylinder radius="0.05" length="0.6"/></geometry>
  </collision></link>
  <link name="lower"><collision>
    <geometry><mesh filename="package://arm/lower.stl" scale="0.001 0.001 0.001"/></geometry>
  </collision></link>
  <link name="tip"/>
  <joint name="a" type="fixed"><parent link="table"/><child link="base"/></joint>
  <joint name="b" type="continuous"><parent link="base"/><child link="upper"/></joint>
  <joint name="c" type="continuous"><parent link="upper"/><child link="lower"/></joint>
  <joint name="d" type="fixed"><parent link="lower"/><child link="tip"/></joint>
</robot>"""
SETTINGS = RobotSettings(robot="description", robot_prefix="r_")


@pytest.fixture
def parse_urdf(tmp_path):
    trimesh.creation.box((80, 80, 400)).export(tmp_path / "lower.stl")
    return lambda urdf, settings=SETTINGS: parse_robot_description(
        urdf, settings, lambda _: tmp_path
    )


def compute_upright_iiwa(**settings):
    model = RobotModel.from_settings(RobotSettings(robot="lbr", **settings))
    return model.compute_capsules(compute_link_poses(np.zeros(7)))


def test_upright_iiwa_has_joints_and_tool_at_expected_heights():
    capsules = compute_upright_iiwa(tool_length=0.3, tool_radius=0.15)

    assert capsules.names == ("base", "upper_arm", "forearm", "wrist", "tool")
    assert capsules.ends[:, 1, 2] == pytest.approx([0.36, 0.78, 1.18, 1.306, 1.606])
    assert capsules.radii[-1] == 0.15


def test_prefix_replaces_drivers_default():
    assert RobotSettings(robot="lbr").frames[0] == "lbr_link_0"
    assert RobotSettings(robot="kuka_drivers", robot_prefix="left_").frames[-1] == "left_flange"


def test_description_gives_capsules_of_arm_without_static_furniture(parse_urdf):
    model = parse_urdf(URDF).create_model(SETTINGS)

    capsules = model.compute_capsules(dict.fromkeys(model.frames, np.eye(4)))

    assert model.frames == ("r_base", "r_upper", "r_lower", "r_tip")
    assert capsules.names == ("base", "upper", "lower", "tool")
    assert sorted(capsules.ends[1, :, 0]) == pytest.approx([0, 0.6], abs=0.01)
    assert capsules.radii[1:3] == pytest.approx([0.051, 0.057], abs=0.002)


@pytest.mark.parametrize(
    ("urdf", "expected_error"),
    [
        pytest.param("not xml", "robot_description", id="not_xml"),
        pytest.param(URDF.replace("lower.stl", "missing.stl"), "missing.stl", id="missing_mesh"),
        pytest.param(URDF.replace("0.001", "1"), "Check its unit", id="mesh_in_millimeters"),
        pytest.param(URDF.replace("continuous", "fixed"), "no movable joint", id="no_joint"),
        pytest.param(URDF.replace('parent link="table"', 'parent link="tip"'), "loop", id="loop"),
    ],
)
def test_unusable_description_is_refused_with_cause(parse_urdf, urdf, expected_error):
    with pytest.raises(InputError, match=expected_error):
        parse_urdf(urdf)


@pytest.mark.parametrize("extents", [(0.3, 0.05, 0.05), (0.1, 0.1, 0.1), (0.3, 0.3, 0.01)])
def test_fitted_capsule_contains_all_points(extents):
    points = np.random.default_rng(0).uniform(-1, 1, (300, 3)) * extents + (0.2, 0.1, 0)

    capsules = RobotModel((fit_capsule("a", "a", points),)).compute_capsules({"a": np.eye(4)})

    assert capsules.compute_distances(points).max() < 1e-9


def test_robot_mask_covers_axes_except_behind_nearer_depth():
    model = RobotModel.from_settings(RobotSettings(robot="lbr"))
    robot = model.compute_capsules(compute_link_poses(compute_working_angles(0.1)))
    geometry = CameraSpec(size=(320, 240)).create_geometry()
    joints = transform_points(robot.ends[:, 1], np.linalg.inv(geometry.cell_from_camera))
    columns, rows = geometry.camera.project_points(joints, geometry.size).round().astype(int).T

    mask = compute_robot_mask(robot, geometry)
    occluded_mask = compute_robot_mask(robot, geometry, np.full((240, 320), 2.0, np.float32))

    assert mask[rows, columns].all() and mask.mean() < 0.02
    assert not occluded_mask.any()
