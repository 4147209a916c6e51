"""How many labelled people the tracker finds, how soon, and how many it invents."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from puppet_pose.arrays import Flags, Floats, Points
from puppet_pose.evaluation.scenarios.stills import LabelledStill, play_stills, read_bgr_image
from puppet_pose.pose import Pose
from puppet_pose.skeleton import ARM_JOINTS, SHOULDERS
from puppet_pose.tracker import Tracker

SCENE_FRAME_COUNT = 15
"""Half a second."""
MIN_BOX_FRACTION = 0.25
"""A person is scored if the longer side of their box is this fraction of the image height."""
SHOULDER_TOLERANCE = 0.2
"""A fraction of the square root of the box area."""
PRESENTER_FRAME_COUNT = 3
PRESENTER_TOLERANCE = 20.0
"""Pixels."""


class SceneScore(NamedTuple):
    """The result on one image."""

    is_found: Flags
    """For each scored person, in the last frame."""
    is_found_at_once: Flags
    """For each scored person, in the first frame."""
    is_invented: Flags
    """For each pose of the last frame, whether its shoulder midpoint is in nobody's box."""


def get_shoulders(poses: Sequence[Pose]) -> Points:
    """Return the `(poses, 2, 2)` shoulder positions."""
    return np.reshape([pose.keypoints[SHOULDERS] for pose in poses], (-1, 2, 2))


def match_shoulders(detected: Points, labelled: Points, tolerances: Floats) -> Flags:
    """Return which of the `labelled` `(people, 2, 2)` shoulder pairs have a pair in `detected`.

    Both shoulders must be within that person's entry of `tolerances`, in either left/right order.
    Each detected pair matches at most one person.
    """
    errors = [
        np.linalg.norm(labelled[:, None] - ordered, axis=-1).max(axis=-1)
        for ordered in (detected, detected[:, ::-1])
    ]
    is_close = np.minimum(*errors) <= tolerances[:, None]
    person_indices, pose_indices = linear_sum_assignment(is_close, maximize=True)
    is_matched = np.zeros(len(labelled), bool)
    is_matched[person_indices] = is_close[person_indices, pose_indices]
    return is_matched


def score_scene(tracker: Tracker, still: LabelledStill) -> SceneScore:
    """Show `still` for half a second, and compare the poses with its labels."""
    image = read_bgr_image(still.path)
    poses = play_stills(tracker, [image] * SCENE_FRAME_COUNT)
    first, last = get_shoulders(poses[0]), get_shoulders(poses[-1])

    box_sizes = still.boxes[:, 2:] - still.boxes[:, :2]
    is_large = box_sizes.max(axis=1) >= MIN_BOX_FRACTION * image.shape[0]
    is_scored = is_large & still.is_visible[:, SHOULDERS].all(axis=1)
    labelled = still.keypoints[is_scored][:, SHOULDERS]
    tolerances = SHOULDER_TOLERANCE * np.sqrt(box_sizes[is_scored].prod(axis=1))

    midpoints = last.mean(axis=1)[:, None]
    is_in_box = (still.all_boxes[:, :2] <= midpoints) & (midpoints <= still.all_boxes[:, 2:])
    return SceneScore(
        is_found=match_shoulders(last, labelled, tolerances),
        is_found_at_once=match_shoulders(first, labelled, tolerances),
        is_invented=~is_in_box.all(axis=2).any(axis=1),
    )


def score_presenter(tracker: Tracker, still: LabelledStill) -> Flags:
    """Return whether each of `ARM_JOINTS` is within `PRESENTER_TOLERANCE` of its label."""
    poses = play_stills(tracker, [read_bgr_image(still.path)] * PRESENTER_FRAME_COUNT)[-1]
    if not poses:
        return np.zeros(len(ARM_JOINTS), bool)
    offsets = poses[0].keypoints[ARM_JOINTS] - still.keypoints[0, ARM_JOINTS]
    is_correct: Flags = np.linalg.norm(offsets, axis=-1) <= PRESENTER_TOLERANCE
    return is_correct
