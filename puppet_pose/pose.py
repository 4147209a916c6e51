"""The tracker's result for one person in one frame."""

from dataclasses import dataclass
from enum import IntEnum

from puppet_pose.arrays import Flags, Floats, Points


class State(IntEnum):
    """The source of a pose. A person who is lost has no pose."""

    MEASURED = 1
    COASTING = 2
    """The image does not currently confirm the person, so the pose is a prediction."""


class HeadYaw(IntEnum):
    """Which way the head faces. LEFT and RIGHT say where the nose points in the image."""

    UNKNOWN = 0
    FRONT = 1
    BACK = 2
    LEFT = 3
    RIGHT = 4


@dataclass(frozen=True, kw_only=True, eq=False)
class Body3D:
    """A person in the camera's optical frame (x right, y down, z ahead), in meters.

    Rows are the pose's keypoints, then the right palm and the left palm.
    """

    positions: Points
    """`(keypoints + 2, 3)`."""
    velocities: Points
    """`(keypoints + 2, 3)`, meters per second."""
    uncertainty: Floats
    """`(keypoints + 2,)`, the radius that contains the true position with 95% probability."""
    from_depth: Flags
    """`(keypoints + 2,)`, false where range was inferred rather than read from a depth image."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Pose:
    """One person. Arrays have a row for each of `KEYPOINT_NAMES`: nine, or fifteen with legs.

    Angles are radians in (-pi, pi]: 0 faces the camera and pi/2 faces the right of an image in
    which the person is upright.
    """

    id: int
    """Counts from 1, and stays with the person."""
    selected: bool
    """Whether `initialize`, `select` or `select_id` chose this person."""
    state: State
    keypoints: Points
    """`(keypoints, 2)` pixels. Always finite; a joint may lie outside the image."""
    confidence: Floats
    """`(keypoints,)`, the probability that a joint is within 0.2 `scale` of the truth."""
    uncertainty: Floats
    """`(keypoints,)`, the standard deviation of each coordinate, in pixels."""
    occluded: Flags
    """`(keypoints,)`, true where a joint is hidden or outside the image, and so is estimated."""
    scale: float
    """The body scale in pixels: from a shoulder to the opposite hip, without foreshortening."""
    build: int
    """Which of the puppet's learned builds fits this person; it shapes the outline."""
    head_yaw: HeadYaw
    head_yaw_probabilities: Floats
    """`(4,)` for FRONT, BACK, LEFT and RIGHT."""
    head_angle: float
    """NaN while `head_yaw` is UNKNOWN."""
    body_angle: float
    """Which way the chest faces."""
    body3d: Body3D | None = None
    """Present when the frame came with a camera calibration."""
