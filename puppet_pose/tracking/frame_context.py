"""The inputs of one `Tracker.update`, as its steps share them."""

from dataclasses import dataclass

from puppet_pose.arrays import Image
from puppet_pose.camera import Camera
from puppet_pose.config import Config
from puppet_pose.image.frame import Frame


@dataclass(frozen=True, eq=False)
class FrameContext:
    frame: Frame
    config: Config
    time: float
    """Seconds on the tracker's own clock, which never steps back."""
    elapsed_time: float = 0.0
    """Seconds since the previous frame; 0 for the first frame."""
    camera: Camera | None = None
    depth: Image | None = None
