"""Properties that hold for any input."""

import copy

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from puppet_pose import Config, Tracker

NOISE = np.random.default_rng(0).integers(256, size=(640, 360, 3), dtype=np.uint8)
CORRUPTIONS = {
    "none": lambda image: image,
    "gray": lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
    "black": np.zeros_like,
    "saturated": lambda image: np.full_like(image, 255),
    "noise": lambda image: NOISE,
    "cut": lambda image: np.tile(image[480:], (4, 1, 1)),
    "upside down": lambda image: image[::-1],
    "shifted": lambda image: np.roll(image, 170, axis=1),
    "sliver": lambda image: image[200:216],
    "tiny": lambda image: image[::20, ::20],
}
STEPS = st.tuples(
    st.integers(0, 49),
    st.sampled_from(["none"] * 6 + list(CORRUPTIONS)),
    st.sampled_from([0.03, 0.03, 0.1, 0.1, 0, 1e-9, 0.5, 1e6, -1]),
)


def get_arrays(pose):
    return [pose.keypoints, pose.confidence, pose.uncertainty, pose.head_yaw_probabilities]


@pytest.fixture(
    scope="module", params=[{}, {"body": "full", "max_people": 3}, {"detector": "fmp"}], ids=str
)
def tracker(request):
    return Tracker(Config(**request.param))


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(steps=st.lists(STEPS, min_size=4, max_size=10), is_manual=st.booleans())
def test_any_frames_and_stamps_give_finite_poses_or_none(
    tracker, demo_frames, baseline_poses, steps, is_manual
):
    tracker.reset()
    if is_manual:
        tracker.initialize(demo_frames[0], baseline_poses[0].keypoints)
    stamp = 1.7e9
    for index, corruption, interval in steps:
        stamp += interval
        poses = tracker.update(CORRUPTIONS[corruption](demo_frames[index]), stamp)
        assert len(poses) <= tracker.config.max_people
        for pose in poses:
            assert all(np.isfinite(array).all() for array in get_arrays(pose))
            assert np.isfinite([pose.scale, pose.body_angle]).all()
            assert ((pose.confidence >= 0) & (pose.confidence <= 1)).all()


def test_the_same_frames_give_the_same_poses_whatever_follows_or_went_before(
    demo_frames, baseline_poses
):
    tracker = Tracker()
    tracker.update(demo_frames[30], 0.0)
    tracker.reset()
    for index, image in enumerate(demo_frames[:20]):
        (pose,) = tracker.update(image, index / 30)
        for actual, expected in zip(
            get_arrays(pose), get_arrays(baseline_poses[index]), strict=True
        ):
            np.testing.assert_array_equal(actual, expected)


def test_the_callers_arrays_and_the_trackers_are_independent(demo_frames, baseline_poses):
    """The frames are read-only, so a write to a frame would raise."""
    reference, overwritten = Tracker(), Tracker()
    keypoints, buffer, snapshots = baseline_poses[0].keypoints.copy(), demo_frames[0].copy(), []
    reference.initialize(demo_frames[0], baseline_poses[0].keypoints)
    overwritten.initialize(buffer, keypoints)
    np.testing.assert_array_equal(keypoints, baseline_poses[0].keypoints)
    keypoints[:] = 0
    for index, image in enumerate(demo_frames[:12]):
        buffer[:] = image
        (expected,), (pose,) = (
            reference.update(image, index / 30),
            overwritten.update(buffer, index / 30),
        )
        np.testing.assert_array_equal(pose.keypoints, expected.keypoints)
        snapshots.append((expected, copy.deepcopy(expected)))
        for array in (buffer, *get_arrays(pose)):
            array[:] = 0
    assert all(np.array_equal(pose.keypoints, snapshot.keypoints) for pose, snapshot in snapshots)


@pytest.mark.parametrize("corruption", ["black", "saturated", "noise", "cut"])
@pytest.mark.parametrize("is_manual", [False, True])
def test_corrupted_frames_lose_the_person_who_then_regains_their_id(
    demo_frames, baseline_poses, corruption, is_manual
):
    tracker = Tracker()
    if is_manual:
        tracker.initialize(demo_frames[0], baseline_poses[0].keypoints)
    images = [
        *demo_frames[:5],
        *map(CORRUPTIONS[corruption], demo_frames[5:35]),
        *demo_frames[5:25],
    ]
    poses = [tracker.update(image, index / 30) for index, image in enumerate(images)]
    assert all(pose.confidence.max() < 0.5 for frame_poses in poses[10:35] for pose in frame_poses)
    assert not any(poses[25:35])
    assert [(pose.id, pose.selected) for pose in poses[-1]] == [(1, is_manual)]
