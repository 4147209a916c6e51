"""The labelled heads: a directory of images, and `labels.csv` with each head's class and square."""

import csv
from dataclasses import dataclass
from pathlib import Path

from puppet_pose.arrays import ComplexPoints
from puppet_pose.errors import InputError
from puppet_pose.pose import HeadYaw
from puppet_pose.puppet.prior import make_rest_pose
from puppet_pose.skeleton import Joint

_SQUARE_SIDE = 0.65
"""The typical side of a labelled square, in body scales."""
_MAX_FACE_DISTANCE = 0.6
"""A face within this many sides of a square's center belongs to that head."""


@dataclass(frozen=True, kw_only=True)
class Head:
    """One labelled head. Other people in the image are not labelled."""

    image_path: Path
    facing: HeadYaw
    center: complex
    side: float
    coco_image: str
    split: str
    """`train` or `check`."""

    def make_body(self) -> tuple[ComplexPoints, float]:
        """Return a rest pose whose head fills the labelled square, and its body scale."""
        scale = self.side / _SQUARE_SIDE
        body = make_rest_pose(0j, 1j, scale)
        return body - body[Joint.FACE] + self.center, scale

    def belongs_to(self, body: ComplexPoints) -> bool:
        """Return whether this is the head of `body`."""
        return bool(abs(body[Joint.FACE] - self.center) < _MAX_FACE_DISTANCE * self.side)


def load_heads(directory: Path) -> list[Head]:
    """Return every row of `labels.csv` in `directory`."""
    path = directory / "labels.csv"
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return [
                Head(
                    image_path=directory / row["file"],
                    facing=HeadYaw[row["facing"].upper()],
                    center=complex(float(row["x"]), float(row["y"])),
                    side=float(row["side"]),
                    coco_image=row["coco_image"],
                    split=row["split"],
                )
                for row in csv.DictReader(file, restval="")
            ]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except KeyError as error:
        raise InputError(f"{path} is not a table of heads: missing or unknown {error}") from error
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path} is not a table of heads: {error}") from error
