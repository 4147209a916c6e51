"""A puppet's first pose, from keypoints that a user gave or from a detection."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from puppet_pose.arrays import ComplexPoints, Flags, Floats, Points, normalize_vectors, to_complex
from puppet_pose.detectors.crop import measure_detection
from puppet_pose.detectors.protocol import Detection
from puppet_pose.errors import InputError
from puppet_pose.image.frame import Frame
from puppet_pose.puppet.prior import complete_pose, make_rest_pose
from puppet_pose.puppet.scale import MIN_BODY_SCALE, measure_scale
from puppet_pose.puppet.topology import get_shoulder_vector, get_spine_vector
from puppet_pose.skeleton import (
    BELLY_FRACTION,
    HIPS,
    KEYPOINT_COUNT,
    KEYPOINT_NAMES,
    SHOULDERS,
    Joint,
)

_MANUAL_VARIANCE, _DETECTED_VARIANCE, _MISSING_VARIANCE = 0.055**2, 0.15**2, 0.4**2
"""In squared body scales."""
_TRUNK = [Joint.BELLY, Joint.FACE, Joint.NECK, *SHOULDERS]


@dataclass(frozen=True, eq=False)
class InitialState:
    body: ComplexPoints
    variance: Floats
    scale: float
    is_manual: bool

    @classmethod
    def from_detection(cls, detection: Detection, keypoint_count: int) -> Self:
        """Return a state with a wide variance, which the detection itself then reduces."""
        body, scale = measure_detection(detection)
        variance = np.full(keypoint_count, _DETECTED_VARIANCE)
        return cls(body[:keypoint_count], variance, scale, is_manual=False)

    @classmethod
    def from_keypoints(cls, keypoints: ArrayLike, frame: Frame, keypoint_count: int) -> Self:
        """Return the state for a user's `keypoints`, or raise `InputError`.

        Conventions for the neck and the belly differ, so these give only the spine's direction.
        """
        body = np.full(len(Joint), np.nan, complex)
        points = _validate_keypoints(keypoints, frame)
        body[: len(points)] = to_complex(points)
        is_known = np.isfinite(body)
        if is_known[SHOULDERS].all():
            body[Joint.NECK], is_known[Joint.NECK] = body[SHOULDERS].mean(), True
        if is_known[HIPS].all() and is_known[Joint.NECK]:
            trunk = body[HIPS].mean() - body[Joint.NECK]
            body[Joint.BELLY] = body[Joint.NECK] + BELLY_FRACTION * trunk
            is_known[Joint.BELLY] = True
        body = complete_pose(body, is_known, _fit_rest_pose(body, is_known[_TRUNK]))
        scale, _ = measure_scale(body, belly_weight=0.5 * is_known[Joint.BELLY])
        if scale < MIN_BODY_SCALE:
            raise InputError(
                f"the keypoints coincide: the torso is under {MIN_BODY_SCALE:g} pixels"
            )
        spine = complex(normalize_vectors(get_spine_vector(body)))
        body[Joint.BELLY] = make_rest_pose(complex(body[Joint.NECK]), spine, scale)[Joint.BELLY]
        body[Joint.NECK] = body[Joint.RIGHT_SHOULDER] + get_shoulder_vector(body) / 2
        variance = np.where(is_known, _MANUAL_VARIANCE, _MISSING_VARIANCE)
        variance[Joint.BELLY] = max(variance[Joint.BELLY], _DETECTED_VARIANCE)
        return cls(body[:keypoint_count], variance[:keypoint_count], scale, is_manual=True)


def _validate_keypoints(keypoints: ArrayLike, frame: Frame) -> Points:
    try:
        points = np.array(keypoints, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"keypoints must be pairs of numbers: {error}") from error
    if points.shape not in [(count, 2) for count in KEYPOINT_COUNT.values()]:
        raise InputError(f"keypoints must have the shape (9, 2) or (15, 2), not {points.shape}")
    size = np.array([frame.width, frame.height])
    for name, point in zip(KEYPOINT_NAMES, points, strict=False):
        if np.isinf(point).any():
            raise InputError(f"{name} is infinite; give NaN for a hidden joint")
        if np.isnan(point).sum() == 1:
            raise InputError(f"{name} has only one coordinate; give NaN twice for a hidden joint")
    is_known = np.isfinite(points[:, 0])
    if is_known[_TRUNK].sum() < 2:
        raise InputError("at least two of belly, face, neck and the shoulders must be given")
    if (points[is_known] == points[is_known][0]).all():
        raise InputError("the keypoints all coincide")
    if np.abs(points[is_known]).max() <= 2:
        raise InputError("the keypoints look normalised to 0..1; give them in pixels")
    # The legs of a person near the camera can be far outside the image, so they are not checked.
    is_far = (np.abs(points[: KEYPOINT_COUNT["upper"]] - size / 2) > 1.5 * size).any(axis=1)
    if is_far.any() or not frame.contains_points(points[_TRUNK]).any():
        joint = is_far.argmax() if is_far.any() else _TRUNK[is_known[_TRUNK].argmax()]
        x, y = points[joint]
        relation = "far outside" if is_far.any() else "outside"
        raise InputError(
            f"{KEYPOINT_NAMES[joint]} at ({x:g}, {y:g}) is {relation} the "
            f"{frame.width}x{frame.height} image"
        )
    return points


def _fit_rest_pose(body: ComplexPoints, is_known: Flags) -> ComplexPoints:
    """Return the rest pose, from the front or the back, fitted to the known trunk points."""
    known_points, front_pose = body[_TRUNK][is_known], make_rest_pose(0, 1j, 1)
    fits = []
    for rest_pose in (front_pose, -front_pose.conj()):
        design = np.column_stack([rest_pose, np.ones(len(rest_pose))])
        coefficients = np.linalg.lstsq(design[_TRUNK][is_known], known_points, rcond=None)[0]
        fitted = design @ coefficients
        # Two points fit both poses exactly, so the second term prefers the upright one.
        error = np.abs(fitted[_TRUNK][is_known] - known_points).sum() - 1e-3 * coefficients[0].real
        fits.append((error, fitted))
    best: ComplexPoints = min(fits, key=lambda fit: fit[0])[1]
    return best
