"""A person's neck, torso length, roll, box and head yaw, from COCO keypoints."""

import math
from typing import NamedTuple

import numpy as np

from puppet_pose.arrays import Flags, Floats

MIRRORED_JOINTS = (0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15)
FACE, SHOULDERS, ELBOWS, WRISTS = slice(0, 5), slice(5, 7), slice(7, 9), slice(9, 11)
ARMS, HIPS = slice(5, 11), slice(11, 13)
HEAD_DISTANCE = 0.435
"""From the neck to the center of the face, in torso lengths."""

_SEGMENT_STARTS, _SEGMENT_ENDS = [5, 6, 5, 5, 6, 11, 12], [12, 11, 6, 7, 8, 13, 14]
_TORSO_PER_SEGMENT = np.array([1.0, 1.0, 1.45, 1.75, 1.75, 1.25, 1.25])
"""The torso length over each segment's length, when neither is foreshortened."""
_MIN_TORSO, _MIN_EYE_DISTANCE = 3.0, 2.5
"""Pixels."""


class Body(NamedTuple):
    neck: Floats
    """The midpoint of the shoulders."""
    torso: float
    """The distance from a shoulder to the opposite hip, without foreshortening."""
    roll: float
    """Radians, 0 when upright."""

    @property
    def spine(self) -> Floats:
        """The vector of one torso length from the neck toward the hips."""
        return self.torso * np.array([-math.sin(self.roll), math.cos(self.roll)])


def measure_body(points: Floats, is_known: Flags) -> Body | None:
    """Return the body of the known `points` `(17, 2)`, or None if they are too few."""

    def compute_center(joints: slice) -> Floats | None:
        known = points[joints][is_known[joints]]
        return known.mean(axis=0) if len(known) else None

    neck, face, hips = map(compute_center, (SHOULDERS, FACE, HIPS))
    if neck is None:
        return None
    lengths = np.linalg.norm(points[_SEGMENT_STARTS] - points[_SEGMENT_ENDS], axis=1)
    torsos = (lengths * _TORSO_PER_SEGMENT)[is_known[_SEGMENT_STARTS] & is_known[_SEGMENT_ENDS]]
    down: Floats = np.array([0.0, 1.0])
    if face is not None:
        distance = math.dist(neck, face)
        torsos = np.append(torsos, distance / HEAD_DISTANCE)
        # The head leans more than the trunk does, so an upright person gets half of its tilt.
        head_down = (neck - face) / (distance + 1e-6)
        down = head_down + down * (head_down[1] > 0.3)
    if hips is not None:
        down = hips - neck
    if len(torsos) < 2 or torsos.max() < _MIN_TORSO:
        return None
    # Foreshortening only shortens a segment, so use the 70th percentile.
    torso = np.interp(0.7 * (len(torsos) - 1), np.arange(len(torsos)), np.sort(torsos))
    return Body(neck, float(torso), math.atan2(-down[0], down[1]))


def estimate_box(points: Floats, body: Body, image_size: tuple[int, int]) -> Floats:
    """Return left, top, right and bottom of a person whose known joints are `points`."""
    extremes = np.vstack([points, body.neck - 0.55 * body.spine, body.neck + body.spine])
    margin = 0.15 * body.torso
    corners = np.array([extremes.min(axis=0) - margin, extremes.max(axis=0) + margin])
    return np.ravel(corners.clip(0, image_size))


def estimate_yaw(points: Floats, is_known: Flags, body: Body, image_size: tuple[int, int]) -> float:
    """Return the head yaw in radians that COCO's face labels imply, or NaN.

    COCO leaves the face points on the far side of the head unlabelled.
    """
    nose, left_eye, right_eye, left_ear, right_ear = is_known[FACE].tolist()
    if nose and left_eye and right_eye:
        return _estimate_frontal_yaw(points, right_ear - left_ear)
    if nose and left_eye != right_eye:
        return math.radians(88 * (right_eye - left_eye))
    if not (left_eye or right_eye) and left_ear != right_ear:
        return math.radians((105 if nose else 140) * (right_ear - left_ear))
    if nose or left_eye or right_eye:
        return math.nan
    head = body.neck - 0.5 * body.spine
    shoulder_width = (points[6] - points[5]) @ [math.cos(body.roll), math.sin(body.roll)]
    is_back_view = is_known[SHOULDERS].all() and shoulder_width > 0.3 * body.torso
    is_head_inside = ((head > 0) & (head < image_size)).all()
    return math.pi if (left_ear and right_ear) or (is_back_view and is_head_inside) else math.nan


def _estimate_frontal_yaw(points: Floats, ear_side: int) -> float:
    """`ear_side` is 1 if only the right ear is labelled, -1 if only the left, and otherwise 0."""
    eye_axis = points[1] - points[2]
    if np.linalg.norm(eye_axis) < _MIN_EYE_DISTANCE:
        return ear_side * math.radians(55)
    nose_offsets = (points[0] - points[FACE]) @ eye_axis / (eye_axis @ eye_axis)
    yaw = math.atan(nose_offsets[1] + nose_offsets[2])
    if ear_side:
        ear_yaw = math.radians(20) * np.clip(nose_offsets[4 if ear_side > 0 else 3], -4, 4)
        yaw = (yaw + ear_yaw) / 2
    return float(np.clip(yaw, -1.4, 1.4))
