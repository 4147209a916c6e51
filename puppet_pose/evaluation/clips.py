"""Labelled clips: `NAME.json` beside a video or an image directory of the same name."""

import glob
import itertools
from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from puppet_pose.arrays import Flags, Floats, Image, Indices, Points
from puppet_pose.errors import InputError
from puppet_pose.evaluation.label_reader import read_labels
from puppet_pose.files.recordings import open_recording
from puppet_pose.image.frame import Frame
from puppet_pose.skeleton import compute_torso_length

_VIDEO_SUFFIXES = ("", ".avi", ".mkv", ".mov", ".mp4", ".webm")


@dataclass(frozen=True, kw_only=True, eq=False)
class Clip:
    """One person's labels in the first frames of a video."""

    name: str
    video_path: Path
    """A video file or a directory of images."""
    fps: float
    labels: Points
    """`(frames, 15, 2)`, NaN where unlabelled."""
    is_in_image: Flags
    """`(frames, 15)`, true where a label lies in the image."""
    viewpoint: str = ""
    """The body's direction as a compass point: N faces the camera, and W faces image right."""

    @property
    def stamps(self) -> Floats:
        """`(frames,)`, in seconds."""
        return np.arange(len(self.labels)) / self.fps

    @cached_property
    def torso_lengths(self) -> Floats:
        """`(frames,)`, in pixels: the unit in which errors are measured."""
        return compute_torso_length(self.labels)

    def read_images(self) -> Generator[Image]:
        """Yield the labelled frames as BGR, decoding one at a time."""
        frame_count = 0
        with open_recording(str(self.video_path)) as recording:
            for frame in itertools.islice(recording, len(self.labels)):
                if recording.report.skipped_frame_count:
                    raise InputError(
                        f"{self.video_path} has a damaged frame at index {frame_count}, so the "
                        "later frames cannot be matched with their labels."
                    )
                frame_count += 1
                yield frame.image
        if frame_count < len(self.labels):
            raise InputError(
                f"{self.video_path} has {frame_count} frames, but {len(self.labels)} are labelled."
            )

    def select_frames(self, frame_indices: Indices) -> Self:
        """Return the labels of these frames. The caller selects the same frames of the video."""
        return replace(
            self, labels=self.labels[frame_indices], is_in_image=self.is_in_image[frame_indices]
        )


def load_clip(path: Path) -> Clip:
    """Return the clip whose labels are in the JSON file `path`."""
    fps, labels, viewpoint = read_labels(path)
    candidates = sorted(path.parent.glob(f"{glob.escape(path.stem)}*"))
    names = [path.stem + suffix for suffix in _VIDEO_SUFFIXES]
    video_path = next(
        (file for file in candidates if file.stem + file.suffix.lower() in names), None
    )
    if video_path is None:
        raise InputError(f"{path} has no video or image directory of the same name beside it.")
    with open_recording(str(video_path)) as recording:
        is_in_image = Frame(next(iter(recording)).image).contains_points(labels)
    return Clip(
        name=path.stem,
        video_path=video_path,
        fps=fps,
        labels=labels,
        is_in_image=is_in_image,
        viewpoint=viewpoint,
    )


def load_clips(directory: Path, *, limit: int | None = None) -> list[Clip]:
    """Return the clips in `directory` sorted by name, or an evenly spaced subset of `limit`."""
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory.")
    paths = sorted(directory.glob("[!.]*.json", case_sensitive=False))
    if not paths:
        raise InputError(f"{directory} contains no labelled clips (NAME.json beside a video).")
    return [load_clip(path) for path in take_subset(paths, limit)]


def take_subset[Item](items: Sequence[Item], limit: int | None) -> list[Item]:
    """Return at most `limit` evenly spaced `items`, or all of them if `limit` is None."""
    count = min(limit or len(items), len(items))
    return [items[index * len(items) // count] for index in range(count)]
