import math

import numpy as np
import pytest

from puppet_pose import State
from puppet_pose.interaction.attention import AttentionEstimator, compute_heading

TARGETS = {"ahead": np.array([10.0, 0, 0]), "left": np.array([0.05, 10, 3])}


@pytest.mark.parametrize(
    "camera", [{}, {"roll": 90, "pitch": 30}, {"roll": 180, "pitch": 55}, {"is_mirrored": True}]
)
@pytest.mark.parametrize("head_yaw", [0, 90, -135])
def test_heading_is_independent_of_the_camera_orientation(create_scene, camera, head_yaw):
    scene = create_scene(**camera)

    heading = compute_heading(scene.create_pose(head_yaw=head_yaw), scene.cell_from_camera)

    assert math.degrees(heading) == pytest.approx(head_yaw, abs=0.01)


def test_heading_from_an_overhead_camera_is_unknown(create_scene):
    scene = create_scene(pitch=85)

    assert math.isnan(compute_heading(scene.create_pose(), scene.cell_from_camera))


def test_each_target_has_its_own_angle_and_duration(scene):
    estimator = AttentionEstimator()
    for index, head_yaw in enumerate([0] * 10 + [80] * 6):
        pose = scene.create_pose(head_yaw=head_yaw)
        result = estimator.update([pose], index / 10, scene.cell_from_camera, TARGETS)[1]

    assert math.degrees(result["ahead"].angle) == pytest.approx(80)
    assert math.degrees(result["left"].angle) == pytest.approx(10)
    assert (result["ahead"].is_looking, result["left"].is_looking) == (False, True)
    assert result["left"].duration == pytest.approx(0.5)


def test_looking_has_hysteresis(scene):
    estimator = AttentionEstimator()
    poses = [scene.create_pose(head_yaw=head_yaw) for head_yaw in (55, 45, 55, 65, 55)]

    results = [
        estimator.update([pose], index / 10, scene.cell_from_camera, TARGETS)[1]["ahead"]
        for index, pose in enumerate(poses)
    ]

    assert [result.is_looking for result in results] == [False, True, True, False, False]


@pytest.mark.parametrize(
    "changes", [{"head_angle": math.nan}, {"state": State.COASTING}, {"body3d": None}]
)
def test_unknown_direction_is_not_looking(scene, changes):
    pose = scene.create_pose(**changes)

    result = AttentionEstimator().update([pose], 0.0, scene.cell_from_camera, TARGETS)[1]["ahead"]

    assert math.isnan(result.angle)
    assert not result.is_looking
