"""Synthetic videos of several people, composed from one labelled full-body clip."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from puppet_pose.arrays import Image, Points
from puppet_pose.evaluation.clips import Clip
from puppet_pose.evaluation.variations import compute_loop_index
from puppet_pose.skeleton import HIPS, PARTS, SHOULDERS, Joint, compute_torso_length

_PART_SHAPES = {
    "head": (0.18, 1.2),
    "torso": (0.2, 1.0),
    "upper_arm": (0.11, 1.0),
    "lower_arm": (0.07, 1.45),
    "upper_leg": (0.16, 1.0),
    "lower_leg": (0.11, 1.1),
}
"""The radius of each kind of part in torso lengths, and its drawn length in bone lengths."""


class PersonPlacement(NamedTuple):
    """One copy of the person in a composed frame."""

    frame_index: int
    """The source frame."""
    position: tuple[float, float]
    """Where the person's median belly position goes, in pixels."""
    scale: float = 1.0


class ComposedFrame(NamedTuple):
    image: Image
    keypoints: Points
    """`(people, 15, 2)`."""


@dataclass(frozen=True, eq=False)
class _Cutout:
    image: Image
    mask: Image
    keypoints: Points
    origin: Points
    """The person's median belly position, in the pixels of `image`."""


def draw_body_mask(keypoints: Points, image_shape: Sequence[int], margin: float = 0.0) -> Image:
    """Return a silhouette (255) of the `(15, 2)` `keypoints`, widened by `margin` torso lengths."""
    mask = np.zeros(image_shape[:2], np.uint8)
    torso_length = float(compute_torso_length(keypoints))
    trunk = keypoints[[*SHOULDERS, *HIPS[::-1]]].round().astype(np.int32)
    cv2.fillPoly(mask, [trunk], 255)
    cv2.polylines(mask, [trunk], True, 255, round(2 * (0.13 + margin) * torso_length))
    for part in PARTS:
        radius, length = _PART_SHAPES[part.kind]
        start = keypoints[part.inner]
        ends = np.array([start, start + length * (keypoints[part.outer] - start)])
        thickness = round(2 * (radius + margin) * torso_length)
        cv2.polylines(mask, [ends.round().astype(np.int32)], False, 255, thickness)
    return mask


class SceneComposer:
    """Pastes copies of a clip's person on the clip's own background."""

    def __init__(self, clip: Clip, images: Iterable[Image], size: tuple[int, int]) -> None:
        """`size` is the width and height of the composed frames."""
        self.fps, self.size = clip.fps, size
        self._cutouts: list[_Cutout] = []
        origin = np.median(clip.labels[:, Joint.BELLY], axis=0)
        for image, keypoints in zip(images, clip.labels, strict=True):
            if not self._cutouts:
                person = draw_body_mask(keypoints, image.shape, margin=0.2)
                self._background = cv2.resize(
                    cv2.inpaint(image, person, 3, cv2.INPAINT_TELEA), size
                )
            mask = draw_body_mask(keypoints, image.shape)
            left, top, width, height = cv2.boundingRect(mask)
            region, corner = np.s_[top : top + height, left : left + width], np.array([left, top])
            self._cutouts.append(
                _Cutout(
                    image[region].copy(), mask[region].copy(), keypoints - corner, origin - corner
                )
            )

    def compose_frame(self, placements: Sequence[PersonPlacement]) -> ComposedFrame:
        """Return a frame in which later `placements` hide earlier ones.

        A `frame_index` beyond the end of the clip continues in reverse.
        """
        image, keypoints = self._background.copy(), []
        for frame_index, position, scale in placements:
            cutout = self._cutouts[compute_loop_index(frame_index, len(self._cutouts))]
            shift = np.array(position) - scale * cutout.origin
            matrix = np.column_stack([scale * np.eye(2), shift])
            person = cv2.warpAffine(cutout.image, matrix, self.size)
            mask = cv2.warpAffine(cutout.mask, matrix, self.size, flags=cv2.INTER_NEAREST)
            cv2.copyTo(person, mask, image)
            keypoints.append(scale * cutout.keypoints + shift)
        return ComposedFrame(image, np.array(keypoints))

    def compose_grid(
        self, column_count: int, row_count: int, *, scale: float, frame_count: int
    ) -> Iterator[ComposedFrame]:
        """Yield a grid of people. Each starts at a different frame of the clip."""
        cell_size = np.array(self.size) / (column_count, row_count)
        positions = [
            cell_size * (column + 0.5, row + 0.42)
            for row, column in np.ndindex(row_count, column_count)
        ]
        frame_step = len(self._cutouts) // len(positions)
        for frame_index in range(frame_count):
            yield self.compose_frame(
                [
                    PersonPlacement(frame_index + frame_step * person_index, (x, y), scale)
                    for person_index, (x, y) in enumerate(positions)
                ]
            )
