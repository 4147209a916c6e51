"""Ids and the selection, through the tracker's public interface."""

import cv2
import numpy as np
import pytest

from puppet_pose import Config, InputError, Joint, Tracker
from puppet_pose.evaluation.clips import load_clip
from puppet_pose.evaluation.scenarios.composition import SceneComposer
from puppet_pose.evaluation.scenarios.identity import compose_crossing, run_crossing


def track_images(tracker, images, first_index=0):
    return [tracker.update(image, index / 30) for index, image in enumerate(images, first_index)]


def get_identities(poses):
    return [(pose.id, pose.selected) for pose in poses]


def recolor_image(image):
    """Return an image whose person stands in for a stranger."""
    return np.dstack([image[..., 0] // 4, image[..., 1] // 2 + 40, np.maximum(image[..., 2], 150)])


@pytest.fixture(scope="module")
def single_frames(demo_frames):
    """The demo frames without the bystander at their left edge."""
    return [image[:, 60:] for image in demo_frames]


@pytest.fixture
def selected_tracker(single_frames):
    """A tracker that has tracked and selected person 1 in frames 0 to 9."""
    tracker = Tracker()
    tracker.select_id(track_images(tracker, single_frames[:10])[-1][0].id)
    return tracker


def test_stranger_in_the_same_position_is_not_taken_for_the_selected_person(
    selected_tracker, single_frames
):
    empty = [np.full_like(single_frames[0], 120)] * 30
    absent = track_images(selected_tracker, [*empty, *map(recolor_image, single_frames[:30])], 10)
    assert not any(absent[25:]) and selected_tracker.selected_id == 1

    returned = track_images(selected_tracker, empty + single_frames[:15], 70)
    assert get_identities(returned[-1]) == [(1, True)]


def test_selected_person_stays_lost_when_two_lookalikes_appear(single_frames):
    tracker, blank = Tracker(), np.full_like(single_frames[0], 120)
    track_images(tracker, [np.hstack([image, blank]) for image in single_frames[:10]])
    tracker.select_id(1)
    track_images(tracker, [np.hstack([blank, blank])] * 150, 10)

    poses = track_images(tracker, [np.hstack([image, image]) for image in single_frames[:30]], 160)

    assert not any(poses) and tracker.selected_id == 1


@pytest.mark.parametrize("stamp", [8 / 30, 9 / 30, -50.0], ids=["late", "repeated", "far_late"])
def test_selection_survives_one_wrong_stamp(selected_tracker, single_frames, stamp):
    selected_tracker.update(single_frames[10], stamp)
    poses = track_images(selected_tracker, single_frames[11:15], 11)
    assert [*map(get_identities, poses)] == [[(1, True)]] * 4


@pytest.mark.parametrize("dropped_count", [10, 25, 300])
def test_selection_survives_dropped_frames(selected_tracker, single_frames, dropped_count):
    poses = track_images(selected_tracker, single_frames[18:33], 10 + dropped_count)
    assert get_identities(poses[-1]) == [(1, True)]


@pytest.mark.parametrize("is_blank", [False, True])
def test_selection_survives_one_image_of_another_size(selected_tracker, single_frames, is_blank):
    odd_image = cv2.resize(single_frames[10], (150, 320)) * np.uint8(not is_blank)
    poses = track_images(selected_tracker, [odd_image, *single_frames[11:15]], 10)
    assert [*map(get_identities, poses[1:])] == [[(1, True)]] * 4


def test_lasting_jump_back_in_time_starts_with_a_new_id(selected_tracker, single_frames):
    poses = track_images(selected_tracker, single_frames[:3], -300)
    assert get_identities(poses[-1]) == [(2, False)] and selected_tracker.selected_id is None


@pytest.mark.parametrize(("max_people", "seed"), [(1, 5), (1, 6), (4, 8)])
def test_selection_survives_a_crossing_with_a_lookalike(data, max_people, seed):
    clip = load_clip(data / "clips" / "long" / "posing.json")
    composer = SceneComposer(clip, clip.read_images(), (960, 540))
    tracker = Tracker(Config(max_people=max_people))
    assert run_crossing(tracker, compose_crossing(composer, seed), composer.fps) == "kept"


def test_selecting_and_clearing_keep_every_id(single_frames):
    tracker, pairs = (
        Tracker(Config(max_people=2)),
        [np.hstack([image] * 2) for image in single_frames],
    )
    poses = track_images(tracker, pairs[:10])[-1]
    assert get_identities(poses) == [(1, False), (2, False)]

    tracker.select(poses[1].keypoints[Joint.BELLY])
    assert get_identities(track_images(tracker, pairs[10:20], 10)[-1]) == [(2, True), (1, False)]
    tracker.select_id(1)
    assert get_identities(track_images(tracker, pairs[20:25], 20)[-1]) == [(1, True), (2, False)]
    tracker.clear_selection()
    assert get_identities(track_images(tracker, pairs[25:30], 25)[-1]) == [(1, False), (2, False)]
    assert not tracker.crowded


def test_unknown_id_raises_input_error_and_keeps_the_selection(selected_tracker):
    with pytest.raises(InputError, match=r"id 7; the ids are \[1\]"):
        selected_tracker.select_id(7)
    assert selected_tracker.selected_id == 1


def test_selecting_an_empty_position_times_out_and_changes_nothing(demo_frames):
    tracker = Tracker()
    tracker.update(demo_frames[0], 0.0)
    tracker.select((340, 620))
    poses = track_images(tracker, demo_frames[1:40], 1)[-1]
    assert get_identities(poses) == [(1, False)] and not tracker.selecting


def test_more_people_than_max_people_set_crowded_while_they_stay(single_frames):
    tracker, image = Tracker(Config(max_people=2)), np.hstack([single_frames[0][100:460]] * 3)
    results = [(len(tracker.update(image, index / 10)), tracker.crowded) for index in range(50)]
    assert set(results[5:]) == {(2, True)}


def test_one_slot_goes_to_the_larger_person(single_frames):
    large = single_frames[0][90:450]
    (pose,) = Tracker().update(np.hstack([cv2.resize(single_frames[0], (169, 360)), large]), 0.0)
    assert pose.keypoints[Joint.NECK, 0] > 169
