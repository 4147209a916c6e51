import copy
import dataclasses

import numpy as np
import pytest

from puppet_pose.camera import Camera
from puppet_pose.image.frame import Frame
from puppet_pose.lifting.lifter import Lifter
from puppet_pose.pose import State
from puppet_pose.skeleton import MIRRORED, Joint

IMAGE = np.zeros((240, 320, 3), np.uint8)
WRIST = Joint.RIGHT_WRIST


@pytest.fixture
def lift_pose(scene):
    lifter = Lifter()

    def run_lifter(pose, depth=None, stamp=0.0, mask=None, camera=scene.camera):
        return lifter.lift_pose(pose, Frame(IMAGE, mask=mask), stamp, camera, depth)

    return run_lifter


def compute_errors(body, joints):
    return np.linalg.norm(body.positions[:15] - joints, axis=1)


def make_reaching_joints(scene):
    """The right forearm crosses the chest, 0.25 m in front of it."""
    joints = scene.make_standing_joints(z=2.0)
    joints[Joint.RIGHT_ELBOW] = joints[Joint.NECK] + (-0.2, 0.2, -0.2)
    joints[WRIST] = joints[Joint.NECK] + (0.03, 0.2, -0.3)
    return joints


@pytest.mark.parametrize("unit", ["meters", "millimeters"])
def test_depth_image_gives_position_of_every_joint(scene, lift_pose, unit):
    joints = scene.make_standing_joints(x=0.4)
    depth = scene.render_depth(joints)
    body = lift_pose(
        scene.make_pose(joints), depth if unit == "meters" else (depth * 1000).astype("u2")
    )
    assert body.from_depth[:15].all()
    assert compute_errors(body, joints).max() < 0.06
    assert body.uncertainty[:15].max() < 0.2


def test_arm_in_front_of_chest_does_not_shift_trunk(scene, lift_pose):
    joints = make_reaching_joints(scene)
    body = lift_pose(scene.make_pose(joints), scene.render_depth(joints))
    assert compute_errors(body, joints)[[Joint.BELLY, Joint.NECK, WRIST]].max() < 0.06


@pytest.mark.parametrize("invalid_depth", [0.0, np.nan, np.inf, 5.0])
def test_invalid_depth_pixels_do_not_move_joints_to_background(scene, lift_pose, invalid_depth):
    joints = scene.make_standing_joints(z=2.5)
    depth = np.roll(scene.render_depth(joints), 1, axis=1)
    depth[np.random.default_rng(0).random(depth.shape) < 0.4] = invalid_depth
    body = lift_pose(scene.make_pose(joints), depth)
    assert compute_errors(body, joints).max() < 0.2
    assert (compute_errors(body, joints) < body.uncertainty[:15]).all()


def test_uncertainty_covers_forearm_missing_from_depth(scene, lift_pose):
    joints = scene.make_standing_joints(z=2.0)
    reaching_joints = joints.copy()
    reaching_joints[Joint.RIGHT_ELBOW] = joints[Joint.NECK] + (-0.12, 0.27, -0.05)
    reaching_joints[WRIST] = joints[Joint.NECK] + (-0.05, 0.2, -0.28)
    body = lift_pose(scene.make_pose(reaching_joints), scene.render_depth(joints))
    assert compute_errors(body, reaching_joints)[WRIST] < body.uncertainty[WRIST]


def test_masked_depth_is_not_sampled(scene, lift_pose):
    joints = scene.make_standing_joints(z=2.0)
    depth = scene.render_depth(joints, spheres=[(joints[WRIST] * 0.95, 0.1)])
    body = lift_pose(scene.make_pose(joints), depth, mask=depth < scene.render_depth(joints))
    assert not body.from_depth[WRIST]
    assert body.from_depth[Joint.NECK]


@pytest.mark.parametrize("size_ratio", [0.87, 1.0, 1.13])
def test_uncertainty_without_depth_covers_small_and_tall_adults(scene, lift_pose, size_ratio):
    joints = scene.make_standing_joints(x=-0.5, z=4.0, size_ratio=size_ratio)
    body = lift_pose(scene.make_pose(joints))
    assert not body.from_depth.any()
    assert (compute_errors(body, joints) < body.uncertainty[:15]).all()


def test_lens_distortion_is_compensated(scene, lift_pose):
    camera = Camera(scene.camera.matrix, np.array([-0.3, 0.05, 0, 0, 0]))
    joints = scene.make_standing_joints(x=1.5)
    pose = dataclasses.replace(scene.make_pose(joints, camera=camera), body3d=None)
    neck = lift_pose(pose, camera=camera).positions[Joint.NECK]
    assert neck[0] / neck[2] == pytest.approx(0.5, abs=0.002)
    assert neck[2] == pytest.approx(3.0, abs=0.2)


def test_size_measured_from_depth_is_used_without_depth(scene, lift_pose):
    joints = scene.make_standing_joints(z=2.0, size_ratio=0.7)
    for stamp in (-0.03, 0.0):
        lift_pose(scene.make_pose(joints), scene.render_depth(joints), stamp)
    first_body, second_body = (
        lift_pose(scene.make_pose(joints), stamp=stamp) for stamp in (0.03, 5.0)
    )
    assert not first_body.from_depth.any()
    assert first_body.uncertainty[Joint.NECK] < second_body.uncertainty[Joint.NECK]
    assert compute_errors(second_body, joints)[Joint.NECK] < 0.05


def test_uncertainty_covers_depth_of_occluding_person(scene, lift_pose):
    joints = scene.make_standing_joints(z=3.5)
    pose = scene.make_pose(joints)
    for stamp in np.arange(10) / 10:
        lift_pose(pose, scene.render_depth(joints), stamp)
    body = lift_pose(pose, np.full((120, 160), 2.5), 1.0)
    assert compute_errors(body, joints)[Joint.NECK] < body.uncertainty[Joint.NECK]


def test_hidden_wrist_uncertainty_grows_up_to_arm_reach(scene, lift_pose):
    joints = scene.make_standing_joints(z=2.0)
    depth = scene.render_depth(joints)
    bounds = [lift_pose(scene.make_pose(joints), depth).uncertainty[WRIST]]
    for stamp in (0.05, 0.1, 2.0, 60.0):
        bounds.append(
            lift_pose(scene.make_pose(joints, hidden_joints=[WRIST]), depth, stamp).uncertainty[
                WRIST
            ]
        )
    assert bounds[0] < bounds[1] < bounds[2] < bounds[3]
    assert bounds[3] == bounds[4] == pytest.approx(0.7, abs=0.03)
    assert lift_pose(scene.make_pose(joints), depth, 60.1).uncertainty[WRIST] == pytest.approx(
        bounds[0]
    )


def test_coasting_adds_walking_distance_to_uncertainty(scene, lift_pose):
    joints = scene.make_standing_joints()
    before = lift_pose(scene.make_pose(joints))
    after = lift_pose(scene.make_pose(joints, state=State.COASTING), stamp=0.5)
    assert after.uncertainty - before.uncertainty == pytest.approx(np.full(17, 0.8))


def test_velocity_converges_despite_repeated_timestamps(scene, lift_pose):
    for stamp in np.repeat(np.arange(15) / 30, 2):
        body = lift_pose(scene.make_pose(scene.make_standing_joints(x=1.2 * stamp)), stamp=stamp)
    assert body.velocities[Joint.NECK] == pytest.approx([1.2, 0, 0], abs=0.02)
    assert not lift_pose(scene.make_pose(scene.make_standing_joints()), stamp=-1.0).velocities.any()


@pytest.mark.parametrize("has_depth", [False, True])
def test_swap_left_right_gives_stationary_person_no_velocity(scene, has_depth):
    joints, lifter = make_reaching_joints(scene), Lifter()
    depth = scene.render_depth(joints) if has_depth else None
    lifter.lift_pose(scene.make_pose(joints), Frame(IMAGE), 0.0, scene.camera, depth)
    unswapped_lifter = copy.deepcopy(lifter)
    arguments = scene.make_pose(joints[MIRRORED]), Frame(IMAGE), 1 / 30, scene.camera, depth

    lifter.swap_left_right()

    assert np.abs(lifter.lift_pose(*arguments).velocities).max() < 0.01
    assert np.abs(unswapped_lifter.lift_pose(*arguments).velocities).max() > 3


def test_swap_left_right_moves_stored_depth_to_opposite_joint(scene):
    joints, lifter = make_reaching_joints(scene), Lifter()
    depth = scene.render_depth(joints)
    lifter.lift_pose(scene.make_pose(joints), Frame(IMAGE), 0.0, scene.camera, depth)

    lifter.swap_left_right()
    pose = scene.make_pose(joints[MIRRORED])
    body = lifter.lift_pose(pose, Frame(IMAGE), 0.01, scene.camera, None)

    assert compute_errors(body, joints[MIRRORED])[Joint.LEFT_WRIST] < 0.06


@pytest.mark.parametrize("has_depth", [False, True])
def test_camera_on_its_side_gives_same_body(scene, has_depth):
    joints, bodies = make_reaching_joints(scene) + np.array([0.3, 0.3, 1.0]), []
    camera = Camera(scene.camera.matrix, np.array([-0.02, 0, 0, 0, 0]))
    for rotation in np.eye(3), np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]]):
        pose = scene.make_pose(joints @ rotation, camera=camera)
        depth = scene.render_depth(joints @ rotation) if has_depth else None
        body = Lifter().lift_pose(pose, Frame(IMAGE), 0.0, camera, depth)
        bodies.append(body.positions[:9] @ rotation.T)
    np.testing.assert_allclose(*bodies, atol=0.01 if has_depth else 1e-4)


def test_camera_origin_shifts_positions_but_not_velocities(scene, lift_pose):
    pose, origin = scene.make_pose(scene.make_standing_joints()), np.array([0.1, 0, 0])
    expected = Lifter().lift_pose(pose, Frame(IMAGE), 0.0, scene.camera, None).positions + origin
    for stamp in (0.0, 0.1):
        body = lift_pose(pose, stamp=stamp, camera=dataclasses.replace(scene.camera, origin=origin))
        np.testing.assert_allclose(body.positions, expected)
        assert not body.velocities.any()
