"""Reads the labelled images of a data directory, in the library's keypoint order."""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from puppet_pose.arrays import Flags, Floats, Image, Points
from puppet_pose.errors import InputError
from puppet_pose.evaluation.clips import load_clip
from puppet_pose.files.image_reader import read_rgb_image
from puppet_pose.skeleton import (
    BELLY_FRACTION,
    COCO_FACE,
    HIPS,
    SHOULDERS,
    Joint,
    convert_coco_keypoints,
)

_COCO_VISIBLE = 2
LSP_LIMB_ROWS = [9, 8, 10, 7, 11, 6, 3, 2, 4, 1, 5, 0]
"""The row of LSP's labels for each of COCO's limb joints."""
_LSP_HEAD_ROWS = [12, 13]


@dataclass(frozen=True, kw_only=True, eq=False)
class Sample:
    """One labelled person. Other people in the image are not labelled."""

    image: Image
    """`(rows, columns, 3)` RGB."""
    keypoints: Points
    """`(15, 2)`, NaN where unlabelled."""
    visible: Flags
    """`(15,)`, false where a keypoint is occluded or unlabelled."""
    face: Floats = field(default_factory=lambda: np.full((5, 3), (np.nan, np.nan, 0.0)))
    """`(5, 3)`: x, y and 1 if visible, of the nose, right and left eye, right and left ear."""
    outline: tuple[Points, ...] = ()
    """The whole person's polygons, each `(points, 2)`."""
    coco_image: str = ""
    """The COCO image that the image was cropped from."""


def read_people(data: Path) -> list[Sample]:
    """Return the COCO crops in `data/people`."""
    samples = []
    for row in read_labels(data / "people"):
        coco = np.array(row["keypoints"], dtype=float)
        flags = coco[:, 2].copy()
        coco[:, 2] = flags == _COCO_VISIBLE
        coco[flags == 0, :2] = np.nan
        keypoints = convert_coco_keypoints(coco)
        visible = keypoints[:, 2] == 1
        visible[Joint.FACE] = keypoints[Joint.FACE, 2] > 0
        samples.append(
            Sample(
                image=read_rgb_image(data / "people" / row["file"]),
                keypoints=keypoints[:, :2],
                visible=visible,
                face=coco[COCO_FACE],
                outline=tuple(np.array(polygon) for polygon in row.get("outline") or ()),
                coco_image=row["coco_image"],
            )
        )
    return samples


def read_lsp(data: Path) -> list[Sample]:
    """Return the Leeds Sports Pose images in `data/lsp`.

    They have no face points, so the face is taken to lie midway from the neck to the crown.
    """
    samples = []
    for row in read_labels(data / "lsp"):
        labels = np.array(row["keypoints"], dtype=float)
        face = np.tile(labels[_LSP_HEAD_ROWS].mean(axis=0), (len(COCO_FACE), 1))
        keypoints = convert_coco_keypoints(np.concatenate([face, labels[LSP_LIMB_ROWS]]))
        image = read_rgb_image(data / "lsp" / row["file"])
        samples.append(
            Sample(image=image, keypoints=keypoints[:, :2], visible=keypoints[:, 2] == 1)
        )
    return samples


def read_backgrounds(data: Path, *, checking: bool = False) -> list[Image]:
    """Return the RGB images without people: those for training, or those for `checking`."""
    paths = sorted((data / "backgrounds").glob("[0-9]*.jpg"))
    if not paths:
        raise InputError(f"{data / 'backgrounds'} has no images named NUMBER.jpg.")
    return [read_rgb_image(path) for path in paths if (int(path.stem) % 4 == 0) == checking]


def tune_clips(data: Path, *, held_out: bool) -> list[Path]:
    """Return the label files of one split of `data/clips/tune`.

    About a third of the source videos are held out: no detector is trained on them, so the
    tracker can be tuned on them. The clips of one video are all in the same split.
    """
    paths = sorted((data / "clips" / "tune").glob("*.json"))
    if not paths:
        raise InputError(f"{data / 'clips' / 'tune'} has no labelled clips.")
    return [
        path
        for path in paths
        if (zlib.crc32(_get_source_video(path).encode()) % 3 == 0) == held_out
    ]


def list_clean_clips(data: Path) -> list[Path]:
    """Return the label files of `data/clips/clean` and `long`, on which no detector trains."""
    return [p for name in ("clean", "long") for p in sorted((data / "clips" / name).glob("*.json"))]


def read_clip_frames(labels_path: Path, step: int) -> list[Sample]:
    """Return every `step`th frame of a clip. Keypoints inside the image count as visible."""
    clip = load_clip(labels_path)
    samples = []
    for image, labels, inside in list(
        zip(clip.read_images(), clip.labels, clip.is_in_image, strict=True)
    )[::step]:
        keypoints = labels.copy()
        # J-HMDB puts the neck near the chin and the belly just above the hips.
        keypoints[Joint.NECK] = neck = labels[SHOULDERS].mean(axis=0)
        keypoints[Joint.BELLY] = neck + BELLY_FRACTION * (labels[HIPS].mean(axis=0) - neck)
        rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        samples.append(Sample(image=rgb, keypoints=keypoints, visible=inside))
    return samples


def _get_source_video(labels_path: Path) -> str:
    """J-HMDB names a clip's source as the video, then the action, then six fields of tags."""
    action = labels_path.stem.rpartition("_")[0]
    return str(_read_json(labels_path)["source"]).rsplit(f"_{action}_", 1)[0]


def read_labels(directory: Path) -> list[dict[str, Any]]:
    """Return the rows of the `labels.json` in `directory`."""
    return list(_read_json(directory / "labels.json"))


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the labels {path}: {error}") from error
