"""Accuracy and timing metrics. Rates are percentages, and NaN if nothing is scored.

Every frame except a clip's first is scored, and every joint whose label is in the image. A frame
with no pose counts as incorrect.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from puppet_pose.arrays import Flags, Floats, Indices, Points
from puppet_pose.evaluation.clips import Clip
from puppet_pose.skeleton import ARM_JOINTS, KEYPOINT_COUNT, MIRRORED, WRISTS, Joint, Part

THRESHOLD = 0.2
"""A joint is correct if it is within this many torso lengths of its label."""
ELBOWS = np.array([Joint.RIGHT_ELBOW, Joint.LEFT_ELBOW])

_MIN_WRIST_SEPARATION = 0.5
"""Torso lengths between the wrist labels, below which double counting is not scored."""
_CANDIDATE_LAGS = np.arange(-0.1, 0.2, 0.001)
"""Seconds."""
_SIDE_VIEWPOINTS = ("E", "ENE", "ESE", "W", "WNW", "WSW")


@dataclass(frozen=True, eq=False)
class ClipResult:
    """One tracker's output on one clip."""

    clip: Clip
    keypoints: Points
    """`(frames, 9 or 15, 2)`, NaN where there was no pose."""
    confidence: Floats = field(default_factory=lambda: np.zeros((0, 0)))
    """`(frames, 9 or 15)`."""
    cpu_times: Floats = field(default_factory=lambda: np.zeros(0))
    """`(frames,)`, the CPU time of each call in seconds."""

    @property
    def labels(self) -> Points:
        return self.clip.labels[:, : self.keypoints.shape[1]]

    @cached_property
    def is_scored(self) -> Flags:
        """`(frames, keypoints)`."""
        is_frame_scored = (self.clip.stamps > 0) & (self.clip.torso_lengths > 0)
        return self.clip.is_in_image[:, : self.keypoints.shape[1]] & is_frame_scored[:, None]

    @cached_property
    def errors(self) -> Floats:
        """`(frames, keypoints)` in torso lengths. NaN, which fails every threshold, if no pose."""
        return self.normalize_distances(self.keypoints - self.labels)

    @property
    def has_pose(self) -> Flags:
        """`(frames,)`."""
        has_pose: Flags = np.isfinite(self.keypoints[:, Joint.NECK, 0])
        return has_pose

    def normalize_distances(self, offsets: Points) -> Floats:
        """Return the lengths of `(frames, n, 2)` pixel `offsets`, in torso lengths."""
        torso_lengths = np.where(self.clip.torso_lengths > 0, self.clip.torso_lengths, np.nan)
        distances: Floats = np.linalg.norm(offsets, axis=-1) / torso_lengths[:, None]
        return distances


type Results = Sequence[ClipResult]


class ReliabilityBin(NamedTuple):
    mean_confidence: float
    """Percent."""
    accuracy: float
    joint_count: int


def hold_first_pose(clip: Clip) -> ClipResult:
    """Return the baseline result of repeating the first frame's labels in every frame."""
    keypoints = np.broadcast_to(clip.labels[0], clip.labels.shape)
    return ClipResult(clip, keypoints, cpu_times=np.zeros(len(keypoints)))


def compute_percentage(flag_groups: Iterable[ArrayLike]) -> float:
    """Return the percentage of true values, pooled over booleans or arrays of booleans."""
    pooled = np.concatenate([np.zeros(0, bool), *(np.ravel(flags) for flags in flag_groups)])
    return float(100 * pooled.mean()) if pooled.size else np.nan


def compute_accuracy(
    results: Results, joints: Indices = ARM_JOINTS, *, threshold: float = THRESHOLD
) -> float:
    """Return the percentage of `joints` within `threshold` of their labels (Ma et al., Eq. 17)."""
    return compute_percentage(
        result.errors[:, joints][result.is_scored[:, joints]] <= threshold for result in results
    )


def compute_pose_rate(results: Results) -> float:
    """Return the percentage of frames that have a pose."""
    return compute_percentage(result.has_pose[1:] for result in results)


def compute_pcp(results: Results, part: Part) -> float:
    """Return the percentage of frames with both ends of `part` within half its labelled length."""
    ends = [part.inner, part.outer]

    def find_correct_frames(result: ClipResult) -> Flags:
        length = result.normalize_distances(np.diff(result.labels[:, ends], axis=1))
        is_close: Flags = result.errors[:, ends] <= length / 2
        return np.asarray(is_close[result.is_scored[:, ends].all(axis=1)].all(axis=1))

    return compute_percentage(map(find_correct_frames, results))


def compute_swap_rate(results: Results) -> float:
    """Return the percentage of frames in which swapping the arms more than halves their error."""

    def find_swapped_frames(result: ClipResult) -> Flags:
        labels, is_scored = result.labels[:, ARM_JOINTS], result.is_scored[:, ARM_JOINTS]
        error, swapped_error = (
            result.normalize_distances(result.keypoints[:, order] - labels).sum(1, where=is_scored)
            for order in (ARM_JOINTS, MIRRORED[ARM_JOINTS])
        )
        is_swapped: Flags = swapped_error < error / 2
        return is_swapped[1:]

    return compute_percentage(map(find_swapped_frames, results))


def compute_double_counting_rate(results: Results) -> float:
    """Return the percentage of frames with both wrists on one label while the labels are apart."""

    def find_double_counted_frames(result: ClipResult) -> Flags:
        labels, wrists = result.labels[:, WRISTS], result.keypoints[:, WRISTS]
        separation = result.normalize_distances(np.diff(labels, axis=1))[:, 0]
        are_on_right, are_on_left = (
            (result.normalize_distances(wrists - labels[:, [side]]) <= THRESHOLD).all(axis=1)
            for side in (0, 1)
        )
        return np.asarray((separation > _MIN_WRIST_SEPARATION) & (are_on_right | are_on_left))[1:]

    return compute_percentage(map(find_double_counted_frames, results))


def select_side_views(results: Results) -> list[ClipResult]:
    """Return the results on clips whose viewpoint is E, W or an adjacent compass point."""
    return [result for result in results if result.clip.viewpoint in _SIDE_VIEWPOINTS]


def compute_cpu_milliseconds(results: Results) -> float:
    """Return the mean CPU time per frame, including first frames."""
    return float(1000 * np.concatenate([result.cpu_times for result in results]).mean())


def compute_jitter(results: Results) -> float:
    """Return the nine keypoints' mean standard deviation in torso lengths, on the median clip."""
    deviations = [
        np.linalg.norm(points.std(axis=0), axis=-1).mean() / result.clip.torso_lengths[0]
        for result in results
        if len(points := result.keypoints[1:, : KEYPOINT_COUNT["upper"]][result.has_pose[1:]]) > 1
    ]
    return float(np.median(deviations)) if deviations else np.nan


def compute_lag(results: Results) -> float:
    """Return the delay of the labels, in seconds, that best aligns their wrists with the output.

    The error is capped, so a wrist that is incorrect at every delay does not affect the result.
    """
    costs = np.zeros(len(_CANDIDATE_LAGS))
    for result in results:
        stamps = result.clip.stamps
        for wrist in WRISTS:
            is_used = result.is_scored[:, wrist] & result.has_pose
            delayed_stamps = stamps[is_used] - _CANDIDATE_LAGS[:, None]
            labels = np.stack(
                [np.interp(delayed_stamps, stamps, axis) for axis in result.labels[:, wrist].T], -1
            )
            distances = np.linalg.norm(labels - result.keypoints[is_used, wrist], axis=-1)
            errors = np.fmin(distances / result.clip.torso_lengths[is_used], 2 * THRESHOLD)
            costs += (errors**2).sum(axis=1)
    return float(_CANDIDATE_LAGS[costs.argmin()]) if np.ptp(costs) else np.nan


def compute_reliability(results: Results, *, bin_count: int = 10) -> list[ReliabilityBin]:
    """Return the accuracy of the arm joints in each non-empty bin of confidence."""
    confidence, is_correct = collect_confidence(results)
    bin_indices = np.minimum((confidence * bin_count).astype(int), bin_count - 1)
    return [
        ReliabilityBin(
            100 * float(confidence[is_in_bin].mean()),
            compute_percentage([is_correct[is_in_bin]]),
            int(is_in_bin.sum()),
        )
        for is_in_bin in (bin_indices == index for index in np.unique(bin_indices))
    ]


def collect_confidence(results: Results) -> tuple[Floats, Flags]:
    """Return the confidence of every scored arm joint with a pose, and whether it is correct."""
    confidence, is_correct = [], []
    for result in results:
        is_used = result.is_scored[:, ARM_JOINTS] & result.has_pose[:, None]
        confidence.append(result.confidence[:, ARM_JOINTS][is_used])
        is_correct.append(result.errors[:, ARM_JOINTS][is_used] <= THRESHOLD)
    return np.concatenate(confidence), np.concatenate(is_correct)
