"""Whether joints behind a drawn desk or box are flagged as occluded."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

import cv2
import numpy as np

from puppet_pose.arrays import Flags, Floats, Image, Indices
from puppet_pose.evaluation.clips import Clip
from puppet_pose.skeleton import ARM_JOINTS, HIPS, SHOULDERS, WRISTS, Joint
from puppet_pose.tracker import Tracker

EDGE_MARGIN = 0.1
"""Joints within this many torso lengths of the occluder's edge are not scored."""

_BOX_HALF_SIZE = 0.25
_DESK_HALF_WIDTH = 2.0
_MIN_FRONTAL_SHOULDER_WIDTH = 0.35
_MAX_NECK_ERROR = 0.5
"""These four are in torso lengths."""


class Occluder(StrEnum):
    """A rectangle that stays at one position in every frame."""

    WAIST_DESK = "desk to the waist"
    CHEST_DESK = "desk to the chest"
    WRIST_BOX = "box before a wrist"


class OcclusionScore(NamedTuple):
    """The result on one clip. Joints are scored in the frames in which the person is tracked."""

    hidden_flags: Flags
    """`Pose.occluded` for each limb joint whose label is behind the occluder."""
    visible_flags: Flags
    """`Pose.occluded` for each limb joint that neither the occluder nor the body can hide."""
    is_tracked: Flags
    """For each frame after the first."""


def compute_occluder_box(clip: Clip, occluder: Occluder) -> Indices:
    """Return the left, top, right and bottom of `occluder`, from the clip's median pose."""
    torso_length = np.nanmedian(clip.torso_lengths)
    keypoints = np.nanmedian(clip.labels, axis=0)
    if occluder is Occluder.WRIST_BOX:
        wrist = keypoints[WRISTS[clip.is_in_image[:, WRISTS].sum(axis=0).argmax()]]
        box = np.tile(wrist, 2) + _BOX_HALF_SIZE * torso_length * np.array([-1, -1, 1, 1])
    else:
        x, y = keypoints[SHOULDERS].mean(axis=0)
        drop = 0.3 if occluder is Occluder.CHEST_DESK else 0.75
        box = np.array([x, y, x, y]) + torso_length * np.array(
            [-_DESK_HALF_WIDTH, drop, _DESK_HALF_WIDTH, 3.5]
        )
    corners: Indices = box.round().clip(0).astype(int)
    return corners


def draw_occluder(image: Image, box: Indices) -> Image:
    """Return a copy of `image` with a wood-colored, textured panel over `box`."""
    image = image.copy()
    left, top, right, bottom = box
    region = image[top:bottom, left:right]
    if region.size:
        grain = np.random.default_rng(0).normal(1, 0.08, (40, 6, 1))
        panel = (grain * (70, 115, 160)).astype(np.uint8)
        panel[0] //= 2
        region[:] = cv2.resize(panel, region.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return image


def score_occlusion(
    tracker: Tracker, clip: Clip, images: Iterable[Image], occluder: Occluder
) -> OcclusionScore:
    """Track the clip's `images` with `occluder` drawn on them. `tracker` must use the full body."""
    box = compute_occluder_box(clip, occluder)
    is_tracked, is_flagged = np.zeros(len(clip.labels), bool), np.zeros_like(clip.is_in_image)
    tracker.reset()
    for index, (image, stamp) in enumerate(zip(images, clip.stamps.tolist(), strict=True)):
        neck = clip.labels[index, SHOULDERS].mean(axis=0)
        for pose in tracker.update(draw_occluder(image, box), stamp):
            error = np.linalg.norm(pose.keypoints[SHOULDERS].mean(axis=0) - neck)
            if index and error <= _MAX_NECK_ERROR * clip.torso_lengths[index]:
                is_tracked[index], is_flagged[index] = True, pose.occluded

    inset: Floats = np.minimum(clip.labels - box[:2], box[2:] - clip.labels).min(axis=-1)
    margin = EDGE_MARGIN * clip.torso_lengths[:, None]
    is_scored = clip.is_in_image & is_tracked[:, None]
    is_scored[:, : Joint.RIGHT_SHOULDER] = False
    return OcclusionScore(
        hidden_flags=is_flagged[is_scored & (inset > margin)],
        visible_flags=is_flagged[is_scored & (inset < -margin) & ~_find_self_occlusion(clip)],
        is_tracked=is_tracked[1:],
    )


def _find_self_occlusion(clip: Clip) -> Flags:
    """Return the `(frames, 15)` joints that the person's own body may hide.

    These are all joints in a side view, and elbows and wrists on the torso in a rear view.
    """
    right, left = clip.labels[:, SHOULDERS, 0].T
    is_side_view = abs(left - right) < _MIN_FRONTAL_SHOULDER_WIDTH * clip.torso_lengths
    trunk = clip.labels[:, None, [*SHOULDERS, *HIPS]]
    margin = EDGE_MARGIN * clip.torso_lengths[:, None, None]
    lower, upper = trunk.min(axis=2) - margin, trunk.max(axis=2) + margin
    is_on_torso = ((lower <= clip.labels) & (clip.labels <= upper)).all(axis=-1)
    is_on_torso &= np.isin(np.arange(len(Joint)), np.setdiff1d(ARM_JOINTS, SHOULDERS))
    may_be_hidden: Flags = is_side_view[:, None] | (is_on_torso & (right > left)[:, None])
    return may_be_hidden
