"""The interface between the tracker and a detector."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from puppet_pose.arrays import Floats, Image, Points


@dataclass(frozen=True, kw_only=True)
class Framing:
    """The size of a detector's input crop, and the person's position and size in it."""

    width: int
    height: int
    torso: float
    """The body scale in crop pixels: the distance from a shoulder to the opposite hip."""
    neck_row: float
    """The crop row of the base of the neck, which lies in the middle column."""
    mirror: bool = False
    """Whether crops may be mirrored. Leave it false if sides are read from markers or text."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Detection:
    """One proposed pose, in the pixels of the detector's input image."""

    keypoints: Points
    """`(15, 2)` and finite. For a joint that was not seen, give an estimate with confidence 0."""
    confidence: Floats
    """`(15,)`, approximately the probability that each joint's position is correct."""
    score: float
    """The probability that this is a person. A score above 0.9 confirms a track immediately."""
    sides: float = 0.95
    """The probability that the left and right labels are correct; 0.5 if unknown."""
    face: Floats = field(default_factory=lambda: np.zeros((5, 3)))
    """`(5, 3)`: x, y and confidence of the nose, right and left eye, right and left ear."""
    peaks: Floats = field(default_factory=lambda: np.zeros((15, 0, 3)))
    """`(15, n, 3)`: x, y and confidence of alternative positions of each joint."""
    visibility: Floats | None = None
    """`(15,)`, the probability that each joint is in view and not hidden."""
    yaw_probabilities: Floats | None = None
    """`(8,)` for head yaws at steps of 45 degrees.

    Bin 0 faces the camera. Bin 2 faces the right of an image in which the person is upright.
    """


class Detector(Protocol):
    """Proposes poses in single RGB images, and keeps no state between calls.

    It may also have a `tracker_parameters` attribute, which overrides `TrackerParameters`.
    """

    @property
    def framing(self) -> Framing: ...

    def detect(self, crop: Image) -> Sequence[Detection]:
        """Return the poses, best first, in a crop around an expected person."""
        ...

    def search(self, scene: Image) -> Sequence[Detection]:
        """Return people of any size anywhere in `scene`, best first.

        The poses may be approximate, because the tracker confirms each one with `detect`.
        """
        ...
