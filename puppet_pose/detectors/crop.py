"""The crop that a detector receives, and the conversion of its detections to image pixels."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, Image, to_complex, to_points
from puppet_pose.detectors.protocol import Detection, Framing
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.puppet.scale import MIN_BODY_SCALE, measure_scale
from puppet_pose.puppet.topology import get_spine_vector
from puppet_pose.skeleton import BELLY_FRACTION, MIRRORED, MIRRORED_FACE, Joint

_TILT_GAIN, _UNSEEN_HIPS_TILT_GAIN = 0.85, 0.4
"""The fraction of the spine's tilt from the nearest image axis that the crop follows.

A detector places unseen hips straight down the crop, so a gain of 1 would sustain any tilt.
"""


def compute_person_window(framing: Framing, neck: complex, scale: float, angle: float) -> Window:
    """Return the window that shows a person with this `neck` and body `scale` in `framing`."""
    pixel_size = scale / framing.torso
    row_offset = (framing.height - 1) / 2 - framing.neck_row
    center = neck + cmath.rect(pixel_size, angle) * 1j * row_offset
    return Window(center.real, center.imag, pixel_size, framing.width, framing.height, angle)


@dataclass(frozen=True)
class Crop:
    """A window of the image. Mirroring it changes a network's errors, so that they average out."""

    window: Window
    mirrored: bool = False

    @classmethod
    def from_keypoints(
        cls, frame: Frame, body: ComplexPoints, scale: float, framing: Framing, *, mirrored: bool
    ) -> Self:
        """Return the crop in which `body` is nearly upright, at any roll of the camera."""
        spine = complex(get_spine_vector(body))
        are_hips_in_image = frame.contains_points(
            to_points(body[Joint.NECK] + spine / BELLY_FRACTION)
        )
        roll = cmath.phase(spine / 1j)
        tilt = math.remainder(roll, math.pi / 2)
        angle = roll - tilt * (1 - (_TILT_GAIN if are_hips_in_image else _UNSEEN_HIPS_TILT_GAIN))
        window = compute_person_window(framing, complex(body[Joint.NECK]), scale, angle)
        return cls(window, mirrored and framing.mirror)

    def extract_pixels(self, frame: Frame) -> Image:
        """Return the crop's RGB pixels, without the frame's mask.

        A mask is wider than the object that it covers. A limb that shows in this margin helps the
        detector to locate the joints outside the mask.
        """
        pixels = frame.crop_unmasked_rgb(self.window)
        return cv2.flip(pixels, 1) if self.mirrored else pixels

    def to_image_detection(self, detection: Detection) -> Detection:
        """Convert a detection in this crop to image pixels."""
        if self.mirrored:
            detection = _swap_left_right(detection)
        return replace(
            detection,
            keypoints=self._to_image_points(detection.keypoints),
            face=self._to_image_points(detection.face),
            peaks=self._to_image_points(detection.peaks),
        )

    def _to_image_points(self, points: Floats) -> Floats:
        converted = np.array(points, dtype=float)
        if self.mirrored:
            converted[..., 0] = self.window.width - 1 - converted[..., 0]
        converted[..., :2] = self.window.to_image(converted[..., :2])
        return converted


def _swap_left_right(detection: Detection) -> Detection:
    visibility, yaw = detection.visibility, detection.yaw_probabilities
    return replace(
        detection,
        keypoints=detection.keypoints[MIRRORED],
        confidence=detection.confidence[MIRRORED],
        face=detection.face[MIRRORED_FACE],
        peaks=detection.peaks[MIRRORED],
        visibility=None if visibility is None else visibility[MIRRORED],
        yaw_probabilities=None if yaw is None else yaw[-np.arange(len(yaw))],
    )


def measure_detection(detection: Detection) -> tuple[ComplexPoints, float]:
    """Return a detection's keypoints and its body scale, which is at least `MIN_BODY_SCALE`."""
    body = to_complex(detection.keypoints)
    scale, _ = measure_scale(body, belly_weight=float(detection.confidence[Joint.BELLY]))
    return body, max(scale, MIN_BODY_SCALE)
