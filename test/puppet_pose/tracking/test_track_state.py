import numpy as np
import pytest

from puppet_pose import Camera, Config, Tracker
from puppet_pose.image.frame import Frame
from puppet_pose.puppet.topology import SkeletonTopology
from puppet_pose.skeleton import MIRRORED
from puppet_pose.tracker_parameters import TrackerParameters
from puppet_pose.tracking.initial_state import InitialState
from puppet_pose.tracking.track_state import TrackState

CAMERA = Camera(np.array([[500.0, 0, 180], [0, 500, 320], [0, 0, 1]]))
JOINT_ORDERS = {9: MIRRORED[:9], 11: [*MIRRORED[:9], 10, 9]}
"""The rows after a swap, without and with the palms."""


def collect_joint_arrays(value, path="state"):
    """Return a copy of every array, at any depth, that has one entry for each joint."""
    if isinstance(value, np.ndarray):
        return {path: value.copy()} if JOINT_ORDERS.keys() & set(value.shape[:2]) else {}
    if isinstance(value, SkeletonTopology) or not type(value).__module__.startswith("puppet_pose"):
        return {}
    return {
        child_path: array
        for name, child in getattr(value, "__dict__", {}).items()
        for child_path, array in collect_joint_arrays(child, f"{path}.{name}").items()
    }


@pytest.fixture
def tracker(demo_frames):
    tracker = Tracker()
    for index, image in enumerate(demo_frames[:12]):
        tracker.update(image, index / 30, camera=CAMERA)
    tracker.tracks[0].state.coupled_layers.scored_candidates = None
    return tracker


def test_swap_permutes_every_joint_array(tracker):
    state = tracker.tracks[0].state
    before = collect_joint_arrays(state)
    state.swap_left_right()
    after = collect_joint_arrays(state)
    # The color model has nine regions, which are not joints.
    before = {path: array for path, array in before.items() if "_colors" not in path}

    assert len(before) > 12
    for path, array in before.items():
        axis = 0 if array.shape[0] in JOINT_ORDERS else 1
        expected = array.take(JOINT_ORDERS[array.shape[axis]], axis)
        np.testing.assert_array_equal(after[path], expected, path)


def test_swap_gives_a_still_person_no_speed(demo_frames):
    tracker = Tracker(Config(detection_interval=2))
    for index in range(5):
        tracker.update(demo_frames[0], index / 30, camera=CAMERA)
    tracker.tracks[0].state.swap_left_right()
    (pose,) = tracker.update(demo_frames[0], 5 / 30, camera=CAMERA)
    assert np.linalg.norm(pose.body3d.velocities, axis=1).max() < 0.3


def test_copy_is_equal_and_independent(tracker, demo_frames):
    duplicate = tracker.tracks[0].state.copy()
    expected = collect_joint_arrays(tracker.tracks[0].state)
    for index in range(12, 20):
        tracker.update(demo_frames[index], index / 30, camera=CAMERA)
    tracker.tracks[0].state.swap_left_right()
    np.testing.assert_equal(collect_joint_arrays(duplicate), expected)


def test_initialize_resets_every_joint_array(tracker, demo_frames, baseline_poses):
    frame = Frame(demo_frames[11])
    initial = InitialState.from_keypoints(baseline_poses[11].keypoints, frame, 9)
    expected = TrackState.from_initial_state(initial, frame, TrackerParameters())

    tracker.initialize(demo_frames[11], baseline_poses[11].keypoints)

    track = tracker._manager.selected
    assert track.identity.id == 1
    np.testing.assert_equal(collect_joint_arrays(track.state), collect_joint_arrays(expected))
