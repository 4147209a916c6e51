"""Random crops of labelled people, with errors like those of the tracker's crops."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from puppet_pose.arrays import Image, Points
from puppet_pose.detectors.crop import compute_person_window
from puppet_pose.detectors.protocol import Framing
from puppet_pose.image.window import Window
from puppet_pose.skeleton import HIPS, MIRRORED, SHOULDERS, Joint, compute_torso_length
from puppet_pose.training import datasets
from puppet_pose.training.datasets import Sample

_SHIFT_SIGMA = 0.08
_ZOOM_SIGMA = 0.12
_ROTATION_SIGMA = 0.14
"""The standard deviations of a crop's errors, in body scales, log scale and radians."""
_MAX_TILT = 0.6
_HELD_OUT_INTERVAL = 10
"""One image or clip in this many is held out of the trees' training, for calibration."""
_FRAME_STEP = 4


@dataclass(frozen=True)
class SampleSource:
    """The samples of one data set."""

    samples: Sequence[Sample]
    weight: float
    """The sampling probability, relative to the other sources."""
    is_tightly_cropped: bool
    """Whether the images are cropped so tightly that their borders would reveal the pose."""


class CropSampler:
    """Samples augmented crops of people and backgrounds."""

    def __init__(
        self,
        sources: Sequence[SampleSource],
        backgrounds: Sequence[Image],
        rng: np.random.Generator,
    ) -> None:
        self.sources = sources
        self.backgrounds = backgrounds
        self._rng = rng

    @classmethod
    def from_directory(
        cls, data_directory: Path, rng: np.random.Generator, *, held_out: bool = False
    ) -> Self:
        """Return a sampler of the training split, or of the calibration split if `held_out`."""

        def select_split[Item](items: Sequence[Item]) -> list[Item]:
            # Groups of three stay together, since they often come from one photo or video.
            return [
                x for i, x in enumerate(items) if (i // 3 % _HELD_OUT_INTERVAL == 1) == held_out
            ]

        clips = select_split(datasets.tune_clips(data_directory, held_out=False))
        frames = [frame for path in clips for frame in datasets.read_clip_frames(path, _FRAME_STEP)]
        sources = [
            SampleSource(
                select_split(datasets.read_people(data_directory)),
                weight=0.45,
                is_tightly_cropped=True,
            ),
            SampleSource(
                select_split(datasets.read_lsp(data_directory)),
                weight=0.32,
                is_tightly_cropped=True,
            ),
            SampleSource(frames, weight=0.23, is_tightly_cropped=False),
        ]
        return cls(sources, select_split(datasets.read_backgrounds(data_directory)), rng)

    def sample_person(self, framing: Framing, *, zoom: float = 1.0) -> tuple[Image, Points]:
        """Return a crop and its `(15, 2)` keypoints, labelled as if the person faced the camera."""
        rng = self._rng
        weights = np.array([source.weight for source in self.sources])
        source = self.sources[rng.choice(len(weights), p=weights / weights.sum())]
        sample = source.samples[int(rng.integers(len(source.samples)))]
        window = self._sample_window(framing, sample.keypoints, zoom)
        if source.is_tightly_cropped:
            crop = self._crop_onto_background(sample.image, window)
        else:
            crop = window.crop_image(sample.image)
        crop = self._jitter_colors(crop)
        keypoints = window.from_image(sample.keypoints)
        self._truncate_randomly(crop, keypoints[Joint.NECK], framing.torso * zoom)
        return crop, orient_toward_camera(keypoints)

    def sample_background(self, width: int, height: int) -> Image:
        """Return a crop of a background."""
        return self._jitter_colors(self._crop_background(width, height, cv2.BORDER_CONSTANT))

    def _sample_window(self, framing: Framing, keypoints: Points, zoom: float) -> Window:
        rng = self._rng
        scale = float(compute_torso_length(keypoints))
        spine_x, spine_y = keypoints[HIPS].mean(axis=0) - keypoints[Joint.NECK]
        tilt = np.arctan2(-spine_x, spine_y)
        residual_tilt = np.clip(tilt, -_MAX_TILT, _MAX_TILT) * rng.uniform(0, 0.8)
        return compute_person_window(
            framing,
            complex(*keypoints[Joint.NECK] + rng.normal(0, _SHIFT_SIGMA * scale, 2)),
            scale * np.exp(rng.normal(0, _ZOOM_SIGMA)) / zoom,
            tilt - residual_tilt + rng.normal(0, _ROTATION_SIGMA),
        )

    def _crop_background(self, width: int, height: int, border: int) -> Image:
        rng = self._rng
        image = self.backgrounds[int(rng.integers(len(self.backgrounds)))]
        x, y = rng.uniform(0.15, 0.85, 2) * image.shape[1::-1]
        pixel_size = np.exp(rng.uniform(np.log(0.6), np.log(2.5)))
        return Window(x, y, pixel_size, width, height, rng.normal(0, _ROTATION_SIGMA)).crop_image(
            image, border=border
        )

    def _crop_onto_background(self, image: Image, window: Window) -> Image:
        """Crop `window` from `image`, and blend the image's borders into a random background."""
        crop = window.crop_image(image, border=cv2.BORDER_REPLICATE)
        coverage = window.crop_image(np.ones(image.shape[:2], np.float32))
        weight = np.minimum(2 * cv2.blur(coverage, (21, 21)), 1)
        background = self._crop_background(window.width, window.height, cv2.BORDER_REFLECT)
        return cv2.blendLinear(crop, background, weight, 1 - weight)

    def _jitter_colors(self, crop: Image) -> Image:
        """Vary the exposure, white balance and saturation, occasionally to grayscale."""
        rng = self._rng
        gains = np.exp(rng.normal(-0.05, 0.2) + rng.normal(0, 0.04, (3, 1)))
        saturation = rng.uniform(0.6, 1.2)
        mixing = gains * (saturation * np.eye(3) + (1 - saturation) / 3)
        if rng.random() < 0.08:
            mixing = np.full((3, 3), gains.mean() / 3)
        return cv2.transform(crop, mixing)

    def _truncate_randomly(self, crop: Image, neck: Points, scale: float) -> None:
        """Randomly fill sides of `crop` with black, as if the image ended near the person."""
        rng = self._rng
        cut_bottom, cut_top, left, right = rng.random(4) < (0.3, 0.12, 0.06, 0.06)
        margin = scale * rng.uniform(0.5, 1.5)
        if cut_bottom:
            crop[round(neck[1] + margin) :] = 0
        if cut_top:
            crop[: max(round(neck[1] - scale * rng.uniform(0.4, 1.1)), 0)] = 0
        if left:
            crop[:, : max(round(neck[0] - margin), 0)] = 0
        if right:
            crop[:, round(neck[0] + margin) :] = 0


def orient_toward_camera(keypoints: Points) -> Points:
    """Return `keypoints`, with left and right swapped if the person faces away from the camera."""
    right, left = keypoints[SHOULDERS, 0] + 0.3 * keypoints[HIPS, 0]
    return keypoints if right <= left else keypoints[MIRRORED]
