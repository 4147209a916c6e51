"""Recovery of a hand or foot after an occlusion, by template matching.

A weak detector seldom detects a lost limb again. While a hand's template has no match, the
template and the limb's last reliable position are therefore kept. All constants are tuned.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, Image, Indices
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.puppet.topology import SkeletonTopology
from puppet_pose.refinement.cues.measurements import DUPLICATE_RADIUS, MATCH_RADIUS, SUPPORT_RADIUS
from puppet_pose.refinement.cues.person_crop import CROP_PIXELS_PER_SCALE
from puppet_pose.skeleton import Joint

_TEMPLATE_SIZE = 13
_SEARCH_RADIUS = 10
"""The template's side and the search distance from its stored position, in crop pixels."""
_MATCH_INTERVAL = 0.09
_TEMPLATE_TIMEOUT = 1.5
"""The time between searches, and the time for which a missing hand's template is kept, in s."""
_MIN_TEMPLATE_CONTRAST = 6.0
"""A template with a smaller standard deviation, in gray levels, would match anywhere."""
_MISSING_CORRELATION = 0.6
_RECOVERED_CORRELATION = 0.75
"""The hysteresis on the normalized correlation that decides whether the hand is missing."""


@dataclass(eq=False)
class _HandTemplate:
    """Offsets are those of the elbow and the wrist from the neck, in image pixels."""

    pixels: Image
    stored_offsets: ComplexPoints
    matched_offsets: ComplexPoints
    variance: float
    age: float = 0.0
    is_missing: bool = False


@dataclass(frozen=True, eq=False)
class RecoveredLimb:
    """A limb whose hand template matches at a distance from the puppet's hand."""

    joints: Indices
    positions: ComplexPoints
    variance: float


class HandTemplateMatcher:
    """Keeps one template for each limb."""

    def __init__(self, topology: SkeletonTopology) -> None:
        self._limb_joints = np.column_stack([topology.middle_joints, topology.distal_joints])
        self._templates: list[_HandTemplate | None] = [None] * len(self._limb_joints)
        self._time_since_match = _MATCH_INTERVAL

    def update_templates(
        self, frame: Frame, body: ComplexPoints, scale: float, variance: Floats, elapsed_time: float
    ) -> list[RecoveredLimb]:
        """Replace the template of each visible hand, and return the limbs that were recovered."""
        self._time_since_match += elapsed_time
        if self._time_since_match < _MATCH_INTERVAL:
            return []
        interval, self._time_since_match = self._time_since_match, 0.0
        neck, recovered_limbs = body[Joint.NECK], []
        for index, joints in enumerate(self._limb_joints):
            offsets = body[joints] - neck
            if template := self._templates[index]:
                template.age += interval
                correlation = _match_template(template, frame, neck, scale)
                is_recovered = template.is_missing and correlation > _RECOVERED_CORRELATION
                template.is_missing = not is_recovered and (
                    template.is_missing or correlation < _MISSING_CORRELATION
                )
                distance = abs(template.matched_offsets[1] - offsets[1])
                if is_recovered and distance > SUPPORT_RADIUS * scale:
                    positions = neck + template.matched_offsets
                    recovered_limbs.append(
                        RecoveredLimb(joints, positions, template.variance + DUPLICATE_RADIUS**2)
                    )
                    continue
                if template.is_missing and template.age < _TEMPLATE_TIMEOUT:
                    continue
            pixels = _crop_square(frame, neck + offsets[1], scale, _TEMPLATE_SIZE)
            wrist_variance = float(variance[joints[1]])
            is_reliable = (
                wrist_variance < MATCH_RADIUS**2
                and cv2.meanStdDev(pixels)[1].mean() > _MIN_TEMPLATE_CONTRAST
            )
            self._templates[index] = (
                _HandTemplate(pixels, offsets, offsets, wrist_variance) if is_reliable else None
            )
        return recovered_limbs

    def make_candidates(self, body: ComplexPoints) -> ComplexPoints:
        """Return two copies of `body`, or none if no hand is missing.

        The first has the missing limbs at their best match, the second at their stored position.
        """
        if not any(self._templates):
            return body[None][:0]
        bodies = np.tile(body, (2, 1))
        for template, joints in zip(self._templates, self._limb_joints, strict=True):
            if template and template.is_missing:
                offsets = np.array([template.matched_offsets, template.stored_offsets])
                bodies[:, joints] = body[Joint.NECK] + offsets
        return bodies if (bodies != body).any() else bodies[:0]

    def swap_left_right(self) -> None:
        """Exchange the templates of the left and right limbs."""
        self._templates = [self._templates[index ^ 1] for index in range(len(self._templates))]


def _crop_square(frame: Frame, center: complex, scale: float, side: int) -> Image:
    pixel_size = scale / CROP_PIXELS_PER_SCALE
    return frame.crop_rgb(Window(center.real, center.imag, pixel_size, side, side))


def _match_template(template: _HandTemplate, frame: Frame, neck: complex, scale: float) -> float:
    """Set `template.matched_offsets` to the best match, and return the correlation there."""
    center = neck + template.stored_offsets[1]
    search_region = _crop_square(frame, center, scale, _TEMPLATE_SIZE + 2 * _SEARCH_RADIUS)
    correlations = cv2.matchTemplate(search_region, template.pixels, cv2.TM_CCOEFF_NORMED)
    _, max_correlation, _, (x, y) = cv2.minMaxLoc(correlations)
    shift = complex(x - _SEARCH_RADIUS, y - _SEARCH_RADIUS) * scale / CROP_PIXELS_PER_SCALE
    template.matched_offsets = template.stored_offsets + shift
    return max_correlation
