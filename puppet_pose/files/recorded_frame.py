"""What every kind of recording gives."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from puppet_pose.arrays import Image
from puppet_pose.camera import Camera

DEFAULT_FPS = 30.0
"""Assumed for a recording that does not state its rate."""


@dataclass(frozen=True, eq=False)
class RecordedFrame:
    """One frame of a recording."""

    image: Image
    """`(rows, columns, 3)` BGR uint8, upright."""
    stamp: float
    """Seconds."""
    depth: Image | None = None
    camera: Camera | None = None

    @property
    def size(self) -> tuple[int, int]:
        """The image's width and height."""
        return self.image.shape[1], self.image.shape[0]


class Loss(StrEnum):
    """A kind of data that a recording should hold, but that could not be used."""

    FRAME = "Skipped frames"
    DEPTH = "Frames without usable depth"
    CALIBRATION = "Frames without a usable calibration, tracked in 2D"
    BAG_SECTION = "Unreadable sections of the bag"


class LossReport:
    """Counts what was lost while a recording was read, and keeps the first cause of each kind."""

    def __init__(self) -> None:
        self.counts: Counter[Loss] = Counter()
        self.first_causes: dict[Loss, str] = {}

    @property
    def skipped_frame_count(self) -> int:
        return self.counts[Loss.FRAME]

    def record_loss(self, loss: Loss, cause: str, count: int = 1) -> None:
        if count > 0:
            self.counts[loss] += count
            self.first_causes.setdefault(loss, cause)

    def format_warnings(self) -> list[str]:
        """Return one line for each kind of loss."""
        return [
            f"{loss}: {count}. First cause: {self.first_causes[loss]}."
            for loss, count in self.counts.items()
        ]


@dataclass(frozen=True, kw_only=True, eq=False)
class Recording:
    """Frames that can be iterated once.

    Damaged frames are skipped and counted in `report`. Iteration raises `InputError` if no frame
    is readable, and after the last frame of a truncated video.
    """

    frames: Iterator[RecordedFrame]
    fps: float
    """The nominal rate; each frame has its own stamp."""
    frame_count: int | None
    """An estimate; None if unknown."""
    files: tuple[Path, ...] = ()
    """Every file that is read; empty for a camera."""
    notes: tuple[str, ...] = ()
    """What was chosen or assumed for the user."""
    topics: Mapping[str, str] = field(default_factory=dict)
    """A bag's topics in use, by role: "image", "depth" and "camera_info"."""
    report: LossReport = field(default_factory=LossReport)

    def __iter__(self) -> Iterator[RecordedFrame]:
        return self.frames
