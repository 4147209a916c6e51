import gc
import tracemalloc

import numpy as np
import pytest

from puppet_pose import Joint, State
from puppet_pose.interaction.gestures import RAISED_HAND_GESTURES, Gesture, GestureRecognizer


def recognize_sequence(poses, *, fps=30, cell_from_camera=None):
    """Return the active gestures in each frame, where each frame shows one pose or None."""
    recognizer = GestureRecognizer()
    return [
        recognizer.update([pose] if pose else [], index / fps, cell_from_camera).get(1, {})
        for index, pose in enumerate(poses)
    ]


@pytest.mark.parametrize("has_depth", [False, True])
@pytest.mark.parametrize("roll", [0, 20, 35, 90, 180, 270])
@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("lowered", "lowered", set()),
        ("raised", "lowered", {Gesture.LEFT_HAND_RAISED}),
        ("lowered", "raised", {Gesture.RIGHT_HAND_RAISED}),
        ("raised", "raised", RAISED_HAND_GESTURES),
        ("folded", "folded", {Gesture.ARMS_CROSSED}),
        ("clasped", "clasped", set()),
        ("sideways", "lowered", {Gesture.POINTING}),
        ("sideways", "sideways", set()),
    ],
)
def test_held_posture_gives_its_gestures_at_any_camera_roll(
    create_scene, left, right, expected, roll, has_depth
):
    pose = create_scene(roll=roll, has_depth=has_depth).create_pose(left, right)

    assert recognize_sequence([pose] * 15)[-1].keys() == expected


@pytest.mark.parametrize("has_depth", [False, True])
def test_mirrored_and_rolled_camera_gives_the_true_side(create_scene, has_depth):
    scene = create_scene(roll=90, is_mirrored=True, has_depth=has_depth)
    poses = [scene.create_pose("raised")] * 15

    for cell_from_camera in (None, scene.cell_from_camera):
        results = recognize_sequence(poses, cell_from_camera=cell_from_camera)
        assert results[-1].keys() == {Gesture.LEFT_HAND_RAISED}


def test_raised_hand_is_recognized_without_a_calibration(scene):
    pose = scene.create_pose("raised", body3d=None)

    assert recognize_sequence([pose] * 15)[-1].keys() == {Gesture.LEFT_HAND_RAISED}


@pytest.mark.parametrize("fps", [5, 10, 30, 60])
def test_gesture_starts_after_hold_time_and_ends_after_release_time(scene, fps):
    poses = [scene.create_pose("raised")] * (fps + 1) + [scene.create_pose()] * fps

    results = recognize_sequence(poses, fps=fps)

    stamps = [index / fps for index, active in enumerate(results) if active]
    assert stamps[0] == pytest.approx(0.4)
    assert 1.2 - 1.01 / fps <= stamps[-1] <= 1.2
    assert results[fps][Gesture.LEFT_HAND_RAISED].duration == pytest.approx(1.0)


def test_isolated_frames_never_add_up_to_a_gesture(scene):
    poses = [scene.create_pose("raised"), scene.create_pose(), scene.create_pose()] * 40

    assert not any(recognize_sequence(poses))


@pytest.mark.parametrize("changes", [{"state": State.COASTING}, {"confidence": np.full(9, 0.01)}])
def test_unsupported_wrist_gives_no_gesture(scene, changes):
    assert not any(recognize_sequence([scene.create_pose("raised", "sideways", **changes)] * 30))


@pytest.mark.parametrize(
    ("posture", "is_occluded", "is_raised"),
    [("at_chin", False, True), ("at_chin", True, False), ("raised", True, True)],
)
def test_occluded_wrist_is_raised_only_with_a_raised_elbow(scene, posture, is_occluded, is_raised):
    pose = scene.create_pose(posture, occluded=(np.arange(9) == Joint.LEFT_WRIST) & is_occluded)

    assert (Gesture.LEFT_HAND_RAISED in recognize_sequence([pose] * 15)[-1]) == is_raised


@pytest.mark.parametrize(("frames_per_stroke", "is_waving"), [(5, True), (12, True), (45, False)])
def test_waving_requires_quick_reversals(create_scene, frames_per_stroke, is_waving):
    scene = create_scene(roll=90)
    postures = [scene.create_pose(right=name) for name in ("raised", "raised_outward")]
    poses = [postures[index // frames_per_stroke % 2] for index in range(200)]

    results = recognize_sequence(poses + poses[-1:] * 40)

    assert any(Gesture.WAVING in active for active in results) == is_waving
    assert Gesture.WAVING not in results[-1]


def test_pointing_ray_starts_at_the_palm_and_follows_the_arm(create_scene):
    scene = create_scene(pitch=25, roll=90)
    pose = scene.create_pose(right="forward", yaw=40)

    ray = recognize_sequence([pose] * 15)[-1][Gesture.POINTING].ray

    direction = scene.cell_from_camera[:3, :3] @ ray.direction
    assert direction == pytest.approx([0.766, 0.643, -0.04], abs=0.01)
    assert ray.origin == pytest.approx(pose.body3d.positions[-2])


def test_foreshortened_arm_without_depth_is_not_pointing(create_scene):
    pose = create_scene(has_depth=False).create_pose(right="forward", yaw=30)

    assert not any(recognize_sequence([pose] * 30))


def test_sweeping_arm_is_not_pointing(scene):
    poses = [scene.create_pose(right="forward", yaw=3 * index) for index in range(60)]

    assert not any(recognize_sequence(poses))


def test_arm_extended_away_from_a_downward_camera_is_not_raised(create_scene):
    pose = create_scene(pitch=40).create_pose(right="forward", yaw=180)

    assert recognize_sequence([pose] * 15)[-1].keys() == {Gesture.POINTING}


def test_overhead_camera_with_depth_recognizes_a_raised_hand(create_scene):
    scene = create_scene(pitch=90)
    poses = [scene.create_pose("raised")] * 15

    results = recognize_sequence(poses, cell_from_camera=scene.cell_from_camera)

    assert results[-1].keys() == {Gesture.LEFT_HAND_RAISED}


def test_bending_down_to_reach_is_not_a_raised_hand(scene):
    poses = [scene.create_pose(yaw=90)] * 30 + [scene.create_pose("upward", yaw=90, lean=90)] * 30

    assert not any(active.keys() & RAISED_HAND_GESTURES for active in recognize_sequence(poses))


@pytest.mark.parametrize("next_stamp", [0.0, 5.0], ids=["step_back", "long_gap"])
def test_time_discontinuity_restarts_the_hold_time(scene, next_stamp):
    recognizer, poses = GestureRecognizer(), [scene.create_pose("raised")]
    for index in range(30):
        active = recognizer.update(poses, index / 30)

    assert active[1]
    assert recognizer.update(poses, next_stamp) == {1: {}}


def test_person_who_returns_must_hold_the_gesture_again(scene):
    pose = scene.create_pose("raised")

    results = recognize_sequence([pose] * 20 + [None, pose])

    assert results[19]
    assert not results[21]


def test_memory_does_not_grow_over_500_visits(scene):
    recognizer = GestureRecognizer()
    poses = [scene.create_pose("raised", id=index + 1) for index in range(500)]
    tracemalloc.start()
    for index, pose in enumerate(poses):
        recognizer.update([pose], index / 30)
    gc.collect()
    retained_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert retained_bytes < 50_000  # One person's state takes about 5,000.
