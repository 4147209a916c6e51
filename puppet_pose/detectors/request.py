"""Detection requests and responses, as plain values that can be sent to another process."""

from dataclasses import dataclass
from enum import IntEnum

from puppet_pose.arrays import Image
from puppet_pose.detectors.protocol import Detection


class RequestType(IntEnum):
    """The kind of image in a request. The values are those of the ROS message."""

    TRACK_CROP = 0
    """A crop around one person, for `Detector.detect`."""
    QUICK_SEARCH = 1
    """A part of the frame, for `Detector.search`."""
    SEARCH = 2
    """The whole frame, for `Detector.search`."""


@dataclass(frozen=True, eq=False)
class DetectionRequest:
    number: int
    """Identifies the request. A tracker never repeats a number."""
    task: RequestType
    image: Image
    """`(rows, columns, 3)` RGB."""


@dataclass(frozen=True, eq=False)
class DetectionResponse:
    number: int
    """The number of the request."""
    detections: tuple[Detection, ...]
    """Best first, in the pixels of the request's image."""
