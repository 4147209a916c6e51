"""Metrics and variations, on a body whose torso length is 100 pixels (60 by 80)."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from puppet_pose.evaluation import metrics, variations
from puppet_pose.evaluation.clips import Clip, load_clips
from puppet_pose.evaluation.metrics import ClipResult
from puppet_pose.skeleton import MIRRORED, PARTS, WRISTS, Joint

RIGHT_ARM = np.array([(-30, 0), (-70, 30), (-70, 90)])
RIGHT_LEG = np.array([(-30, 80), (-30, 130), (-30, 180)])
TRUNK = [(0, 60), (0, -30), (0, 0)]
BODY = np.vstack([TRUNK, RIGHT_ARM, RIGHT_ARM * (-1, 1), RIGHT_LEG, RIGHT_LEG * (-1, 1)]) + 200.0
BLACK = np.zeros((400, 400, 3), np.uint8)


def create_clip(frame_count=5):
    labels, is_in_image = np.tile(BODY, (frame_count, 1, 1)), np.ones((frame_count, 15), bool)
    return Clip(name="", video_path=Path(), fps=30, labels=labels, is_in_image=is_in_image)


@pytest.fixture
def result():
    clip = create_clip()
    return ClipResult(clip, clip.labels[:, :9].copy(), np.full((5, 9), 0.85))


def test_accuracy_excludes_first_frame_and_labels_outside_image(result):
    result.keypoints[0] += 50
    result.keypoints[1, Joint.LEFT_WRIST, 0] += 19
    result.keypoints[2, Joint.LEFT_WRIST, 0] += 21
    result.keypoints[3] = np.nan
    result.clip.is_in_image[4, WRISTS] = False
    assert metrics.compute_accuracy([result]) == pytest.approx(100 * 15 / 22)
    assert metrics.compute_accuracy([result], WRISTS) == 50
    assert metrics.compute_pose_rate([result]) == 75


def test_pcp_tolerance_is_half_the_part_length(result):
    result.keypoints[1, Joint.RIGHT_ELBOW, 0] += 26
    result.keypoints[2, Joint.RIGHT_WRIST, 0] += 31
    result.keypoints[3, Joint.RIGHT_WRIST, 0] += 31
    assert [metrics.compute_pcp([result], part) for part in PARTS[2:6]] == [75, 100, 50, 100]


def test_mirrored_arms_count_as_swapped_and_coincident_wrists_as_double_counted(result):
    result.keypoints[1] = result.keypoints[1, MIRRORED[:9]]
    result.keypoints[2:4, Joint.LEFT_WRIST] = BODY[Joint.RIGHT_WRIST] + 10
    result.keypoints[4] = np.nan
    assert (
        metrics.compute_swap_rate([result]),
        metrics.compute_double_counting_rate([result]),
    ) == (25, 50)


def test_reliability_bins_the_joints_by_confidence(result):
    result.confidence[:, WRISTS] = 0.25
    result.keypoints[1:, Joint.LEFT_WRIST] += 50
    assert metrics.compute_reliability([result]) == [(25, 50, 8), (pytest.approx(85), 100, 16)]


def test_jitter_is_the_standard_deviation_in_torsos(result):
    result.keypoints[1::2] += (6, 8)
    assert metrics.compute_jitter([result]) == pytest.approx(0.05)


def test_lag_resolves_subframe_delay_despite_outliers():
    clip, delayed = create_clip(60), create_clip(60).labels
    clip.labels[:, WRISTS, 0] += 40 * np.sin(5 * clip.stamps)[:, None]
    delayed[:, WRISTS, 0] += 40 * np.sin(5 * (clip.stamps - 0.02))[:, None]
    delayed[30:35] += 500
    assert metrics.compute_lag([ClipResult(clip, delayed)]) == pytest.approx(0.02, abs=0.002)


def test_looping_and_subsampling_keep_labels_aligned_with_images():
    clip = replace(create_clip(4), labels=create_clip(4).labels + np.arange(4)[:, None, None])
    looped, images = variations.loop_clip(clip, [0, 1, 2, 3], frame_count=8)
    assert list(images) == list(looped.labels[:, 0, 0] - 200) == [0, 1, 2, 3, 2, 1, 0, 1]
    third, images = variations.keep_every_nth_frame(clip, [0, 1, 2, 3])
    assert (list(images), third.stamps.tolist()) == ([0, 3], [0, 0.1])


def test_pan_shifts_labels_with_pixels():
    marked = BLACK.copy()
    marked[200, 200] = 255
    clip, images = variations.pan_camera(create_clip(20), [marked] * 20)
    necks = clip.labels[:, Joint.NECK].astype(int)
    assert all(image[y, x].all() for image, (x, y) in zip(images, necks, strict=True))
    assert necks[15].tolist() == [250, 225]
    assert not clip.is_in_image[15, Joint.LEFT_ANKLE]


def test_bar_covers_only_one_forearm_for_half_a_second():
    clip, images = variations.cover_right_forearm(create_clip(), [BLACK] * 5)
    is_drawn = np.array([image.any(axis=2) for image in images])
    assert is_drawn[15:31, 230:291, 130].all()
    assert not (
        is_drawn[:, :, 200:].any() or is_drawn[:12].any() or is_drawn[33:].any() or BLACK.any()
    )
    assert clip.stamps[-1] == pytest.approx(1.3)


def test_repeated_frame_has_independent_noise_of_three_gray_levels():
    _, images = variations.repeat_middle_frame(create_clip(), [BLACK[:20, :20] + 100] * 5)
    assert np.std(list(images), axis=0).mean() == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(
    ("name", "expected"), [("check", (43.9, 36.9)), ("clean", (53.3, 29.2)), ("long", (36.5, 20.4))]
)
def test_first_pose_baseline_matches_reference_scores(data, name, expected):
    baseline = [metrics.hold_first_pose(clip) for clip in load_clips(data / "clips" / name)]
    scores = metrics.compute_accuracy(baseline), metrics.compute_accuracy(baseline, WRISTS)
    assert scores == pytest.approx(expected, abs=0.05)
