"""Labelled still images, and playback of one image as a video."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from puppet_pose.arrays import Flags, Floats, Image, Points
from puppet_pose.files.image_reader import read_rgb_image
from puppet_pose.pose import Pose
from puppet_pose.skeleton import convert_coco_keypoints
from puppet_pose.tracker import Tracker

STILL_FPS = 30.0
"""The frame rate at which a still image is repeated."""

_COCO_UNLABELLED, _COCO_VISIBLE = 0, 2


@dataclass(frozen=True, kw_only=True, eq=False)
class LabelledStill:
    """One row of a data set's `labels.json`. Boxes are left, top, right, bottom."""

    path: Path
    split: str
    source: str
    """The source video, or the file name if the image is not from a video."""
    keypoints: Points
    """`(people, 15, 2)`, NaN where unlabelled."""
    is_visible: Flags
    """`(people, 15)`."""
    boxes: Floats
    """`(people, 4)`, NaN where a person has no box."""
    all_boxes: Floats
    """`(n, 4)`, including the people who have no keypoints."""


def read_bgr_image(path: Path) -> Image:
    return np.ascontiguousarray(read_rgb_image(path)[..., ::-1])


def load_stills(directory: Path) -> list[LabelledStill]:
    """Return the rows of `labels.json` in `directory`, without decoding the images."""
    stills = []
    for row in json.loads((directory / "labels.json").read_bytes()):
        people = row.get("people", [])
        coco = np.array([person["keypoints"] for person in people], float).reshape(-1, 17, 3)
        coco[coco[..., 2] == _COCO_UNLABELLED, :2] = np.nan
        converted = convert_coco_keypoints(coco)
        stills.append(
            LabelledStill(
                path=directory / row["file"],
                split=row["split"],
                source=row.get("source", row["file"]),
                keypoints=converted[..., :2],
                is_visible=converted[..., 2] == _COCO_VISIBLE,
                boxes=np.reshape([person.get("box", [np.nan] * 4) for person in people], (-1, 4)),
                all_boxes=np.reshape([entry["box"] for entry in row.get("boxes", [])], (-1, 4)),
            )
        )
    return stills


def play_stills(
    tracker: Tracker, images: Sequence[Image], *, first_index: int = 0
) -> list[list[Pose]]:
    """Return the poses in each of `images`, played at `STILL_FPS` from frame `first_index`.

    A `first_index` of 0 resets `tracker` first.
    """
    if first_index == 0:
        tracker.reset()
    return [
        tracker.update(image, index / STILL_FPS) for index, image in enumerate(images, first_index)
    ]
