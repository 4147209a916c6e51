"""Reads the images that the networks train on, as docs/training.md lays them out."""

import csv
import functools
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image

from puppet_pose.arrays import Floats, Image
from puppet_pose.errors import InputError
from puppet_pose.evaluation.clips import load_clip
from puppet_pose.files.image_reader import read_rgb_image
from puppet_pose.skeleton import Joint
from puppet_pose.training import datasets
from puppet_pose.training.networks.source_image import IMAGE_SETS, SourceImage

_COCO_LIMB_NAMES = [
    f"{side}_{joint}"
    for joint in ("SHOULDER", "ELBOW", "WRIST", "HIP", "KNEE", "ANKLE")
    for side in ("LEFT", "RIGHT")
]
_FRAME_STEP = 2
"""Consecutive frames of `clips` and `presenters` are nearly the same."""
_REFLECTED_FRACTION = 0.22
"""`hard_hats` is padded at the top and bottom with reflections, whose people have no boxes."""
_SAME_BOX_DISTANCE = 4.0
"""Pixels."""


def is_held_out(group_name: str) -> bool:
    """Return whether the networks validate on this COCO image or video: one in ten."""
    return zlib.crc32(group_name.encode()) % 10 == 0


def _to_coco_keypoints(limb_points: Floats) -> Floats:
    """Return `(1, 17, 3)` for the `(12, 2)` positions of COCO's limb joints, NaN if unknown."""
    keypoints = np.zeros((1, 17, 3))
    keypoints[0, 5:] = np.column_stack([limb_points, 2 * np.isfinite(limb_points[:, 0])])
    return np.nan_to_num(keypoints)


def _describe_file(path: Path, **labels: Any) -> SourceImage:
    try:
        with PIL.Image.open(path) as image:
            size = image.size
    except OSError as error:
        raise InputError(f"Cannot read the training image {path}: {error}") from error
    return SourceImage(
        set_name=path.parent.name,
        name=path.name,
        size=size,
        read_pixels=functools.partial(read_rgb_image, path),
        **labels,
    )


def _read_scene(directory: Path, row: dict[str, Any]) -> SourceImage:
    people = row.get("people", [])
    person_boxes = np.reshape([person["box"] for person in people if "box" in person], (-1, 4))
    ignore_boxes = [
        item["box"]
        for item in row.get("boxes", [])
        if item["kind"] == "person"
        and (np.abs(person_boxes - item["box"]).max(axis=1) > _SAME_BOX_DISTANCE).all()
    ]
    if directory.name == "actions":  # The teacher's pose of the person replaces this box.
        ignore_boxes = []
    if directory.name == "hard_hats":
        width, height = _describe_file(directory / row["file"]).size
        margin = _REFLECTED_FRACTION * height
        ignore_boxes += [(0, 0, width, margin), (0, height - margin, width, height)]
    has_split = directory.name in ("scenes", "presenters", "hard_hats")
    return _describe_file(
        directory / row["file"],
        is_held_out=has_split and is_held_out(row.get("source", row["file"])),
        keypoints=np.reshape([person["keypoints"] for person in people], (-1, 17, 3)),
        person_boxes=person_boxes if len(person_boxes) == len(people) else None,
        ignore_boxes=np.reshape(ignore_boxes, (-1, 4)),
    )


def _read_scenes(directory: Path) -> Iterator[SourceImage]:
    rows = [row for row in datasets.read_labels(directory) if row["split"] == "train"]
    for row in rows[:: _FRAME_STEP if directory.name == "presenters" else 1]:
        yield _read_scene(directory, row)


def _read_people(directory: Path) -> Iterator[SourceImage]:
    if (directory.parent / "scenes" / "labels.json").exists():
        return  # `people` is cut from `scenes`.
    check_images = set()
    if (heads := directory.parent / "heads" / "labels.csv").exists():
        rows = csv.DictReader(heads.read_text(encoding="utf-8-sig").splitlines())
        check_images = {row["coco_image"] for row in rows if row["split"] != "train"}
    for row in datasets.read_labels(directory):
        if row["coco_image"] not in check_images:
            yield _describe_file(
                directory / row["file"],
                is_held_out=is_held_out(row["coco_image"]),
                keypoints=np.array([row["keypoints"]], float),
            )


def _read_lsp(directory: Path) -> Iterator[SourceImage]:
    for row in datasets.read_labels(directory):
        points = np.array(row["keypoints"], float)[datasets.LSP_LIMB_ROWS, :2]
        yield _describe_file(directory / row["file"], keypoints=_to_coco_keypoints(points))


def _read_backgrounds(directory: Path) -> Iterator[SourceImage]:
    for path in sorted(directory.glob("[0-9]*.jpg")):
        if int(path.stem) % 4:
            yield _describe_file(path, is_held_out=int(path.stem) % 8 == 1)


def _to_rgb(image: Image) -> Image:
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


def _read_clips(directory: Path) -> Iterator[SourceImage]:
    joints = [Joint[name] for name in _COCO_LIMB_NAMES]
    for held_out in (False, True):
        for path in datasets.tune_clips(directory.parent, held_out=held_out):
            clip = load_clip(path)
            for index, image in list(enumerate(clip.read_images()))[::_FRAME_STEP]:
                yield SourceImage(
                    set_name="clips",
                    name=f"{path.stem}/{index}",
                    size=(image.shape[1], image.shape[0]),
                    read_pixels=functools.partial(_to_rgb, image),
                    is_held_out=held_out,
                    keypoints=_to_coco_keypoints(clip.labels[index, joints]),
                )


_READERS = {
    "people": ("labels.json", _read_people),
    "lsp": ("labels.json", _read_lsp),
    "clips": ("tune", _read_clips),
    "backgrounds": ("", _read_backgrounds),
}
"""For the sets with a format of their own: the entry that shows their presence, and the reader."""


def read_sources(
    data_directory: Path, set_names: Collection[str] = IMAGE_SETS
) -> list[SourceImage]:
    """Return the images of those `set_names` that `data_directory` has, without any `check` row."""
    sources: list[SourceImage] = []
    for name in set_names:
        entry, read_set = _READERS.get(name, ("labels.json", _read_scenes))
        if not (data_directory / name / entry).exists():
            continue
        try:
            sources += read_set(data_directory / name)
        except InputError:
            raise
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"The labels in {data_directory / name} do not have the format that "
                f"docs/training.md gives: {error!r}"
            ) from error
    return sources
