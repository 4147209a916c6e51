"""Modified clips, each of which tests one weakness. Frames are generated on demand."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from puppet_pose.arrays import Image, Indices, normalize_vectors, to_complex, to_points
from puppet_pose.evaluation.clips import Clip
from puppet_pose.image.frame import Frame
from puppet_pose.skeleton import SHOULDERS, Joint

type LabelledVideo = tuple[Clip, Iterable[Image]]
type Variation = Callable[[Clip, Iterable[Image]], LabelledVideo]

LOOP_FRAME_COUNT = 600
STILL_FRAME_COUNT = 100
SENSOR_NOISE = 3.0
"""The standard deviation, in gray levels."""
PAN_AMPLITUDE = 0.5
"""Torso lengths."""
PAN_PERIOD = 2.0
"""Seconds."""
BAR_START_TIME, BAR_END_TIME = 0.5, 1.0
"""The interval in which the bar hides the forearm, in seconds."""
RECOVERY_TIME = 0.3
"""Seconds after `BAR_END_TIME` within which the wrist should be correct again."""
BAR_SLIDE_TIME = 0.1
"""Seconds that the bar takes to slide in, and again to slide out."""
BAR_WIDTH = 0.5
"""Torso lengths."""

_NOISE_STRIDE = 3 * 101
"""The distance between the frames' offsets into one long array of noise samples."""


def keep_unchanged(clip: Clip, images: Iterable[Image]) -> LabelledVideo:
    return clip, images


def keep_every_nth_frame(clip: Clip, images: Iterable[Image], *, step: int = 3) -> LabelledVideo:
    """Simulate a camera whose frame rate is lower by the factor `step`."""
    subsampled = replace(clip, fps=clip.fps / step).select_frames(
        np.arange(0, len(clip.labels), step)
    )
    return subsampled, itertools.islice(images, 0, None, step)


def loop_clip(clip: Clip, images: Iterable[Image], *, frame_count: int = 0) -> LabelledVideo:
    """Play forward and backward repeatedly, for `frame_count` or else `LOOP_FRAME_COUNT` frames."""
    indices = compute_loop_index(np.arange(frame_count or LOOP_FRAME_COUNT), len(clip.labels))
    return clip.select_frames(indices), _replay_images(images, indices)


def compute_loop_index[Index: (int, Indices)](position: Index, frame_count: int) -> Index:
    """Return the source frame at `position`, in a forward and backward loop over `frame_count`."""
    last_index = frame_count - 1
    return last_index - abs(position % (2 * last_index) - last_index)


def repeat_middle_frame(clip: Clip, images: Iterable[Image]) -> LabelledVideo:
    """Repeat the middle frame `STILL_FRAME_COUNT` times, with independent sensor noise."""
    middle_index = len(clip.labels) // 2
    image = next(itertools.islice(images, middle_index, None))
    still = clip.select_frames(np.full(STILL_FRAME_COUNT, middle_index))
    return still, add_sensor_noise(image, STILL_FRAME_COUNT)


def add_sensor_noise(image: Image, frame_count: int) -> Iterator[Image]:
    """Yield `frame_count` copies of `image`, each with new Gaussian noise of `SENSOR_NOISE`."""
    rng = np.random.default_rng(0)
    # Slicing one array at different offsets is much faster than sampling for every frame.
    samples = rng.standard_normal(image.size + frame_count * _NOISE_STRIDE, np.float32)
    noise = (samples * SENSOR_NOISE).round().astype(np.int16)
    for offset in _NOISE_STRIDE * rng.permutation(frame_count):
        noisy = image + noise[offset : offset + image.size].reshape(image.shape)
        yield noisy.clip(0, 255).astype(np.uint8)


def pan_camera(clip: Clip, images: Iterable[Image]) -> LabelledVideo:
    """Shift the image sinusoidally by `PAN_AMPLITUDE` horizontally, and half as far vertically."""
    amplitude = PAN_AMPLITUDE * np.nanmedian(clip.torso_lengths)
    shifts = np.outer(amplitude * np.sin(2 * np.pi * clip.stamps / PAN_PERIOD), (1, 0.5)).round()
    labels = clip.labels + shifts[:, None]
    first_image = next(remaining_images := iter(images))
    is_in_image = clip.is_in_image & Frame(first_image).contains_points(labels)
    return replace(clip, labels=labels, is_in_image=is_in_image), (
        cv2.warpAffine(
            image,
            np.column_stack([np.eye(2), shift]),
            (image.shape[1], image.shape[0]),
            flags=cv2.INTER_NEAREST,
            borderMode=cv2.BORDER_REPLICATE,
        )
        for image, shift in zip(
            itertools.chain([first_image], remaining_images), shifts, strict=True
        )
    )


def select_bar_frames(clip: Clip, images: Iterable[Image]) -> LabelledVideo:
    """Return the frames that `cover_right_forearm` and `cover_left_forearm` use, with no bar."""
    frame_count = int((BAR_END_TIME + RECOVERY_TIME) * clip.fps + 1e-6) + 1
    return loop_clip(clip, images, frame_count=frame_count)


def cover_right_forearm(clip: Clip, images: Iterable[Image]) -> LabelledVideo:
    """Slide a bar over the right forearm, drift it slowly, and slide it away."""
    return _cover_forearm(*select_bar_frames(clip, images), [Joint.RIGHT_ELBOW, Joint.RIGHT_WRIST])


def cover_left_forearm(clip: Clip, images: Iterable[Image]) -> LabelledVideo:
    """Slide a bar over the left forearm, drift it slowly, and slide it away."""
    return _cover_forearm(*select_bar_frames(clip, images), [Joint.LEFT_ELBOW, Joint.LEFT_WRIST])


def _replay_images(images: Iterable[Image], indices: Indices) -> Iterator[Image]:
    """Yield `images` in the order of `indices`, which never skip ahead of the next unread image.

    Images that are repeated are stored in a temporary file, so memory use is constant.
    """
    unread_images, is_repeated = iter(images), np.bincount(indices) > 1
    offsets: dict[int, int] = {}
    with tempfile.TemporaryFile() as file:
        for index in indices.tolist():
            if index in offsets:
                file.seek(offsets[index])
                image = np.load(file)
            else:
                image = next(unread_images)
                if is_repeated[index]:
                    offsets[index] = file.tell()
                    np.save(file, image)
            yield image


def _cover_forearm(clip: Clip, images: Iterable[Image], forearm: list[Joint]) -> LabelledVideo:
    """The bar follows the labelled `forearm`, so that it hides little else."""
    torso_length = float(np.nanmedian(clip.torso_lengths))
    points = to_complex(clip.labels)
    elbows, wrists = points[:, forearm].T
    midpoints = (elbows + wrists) / 2
    outward = normalize_vectors(np.nansum(midpoints - points[:, SHOULDERS].mean(axis=1)))
    start_time, end_time = BAR_START_TIME - BAR_SLIDE_TIME, BAR_END_TIME + BAR_SLIDE_TIME
    times = (start_time, BAR_START_TIME, BAR_END_TIME, end_time)
    centers = midpoints + outward * torso_length * np.interp(
        clip.stamps, times, (1, -0.05, 0.05, 1)
    )
    has_bar = (clip.stamps >= start_time) & (clip.stamps < end_time - 1e-6) & np.isfinite(centers)
    return clip, (
        _draw_bar(image, center, bone, torso_length) if is_drawn else image
        for image, center, bone, is_drawn in zip(
            images, centers, wrists - elbows, has_bar, strict=True
        )
    )


def _draw_bar(image: Image, center: complex, bone: complex, torso_length: float) -> Image:
    """The bar is striped, so that it has optical flow which can drag the wrist away."""
    image, direction = image.copy(), np.exp(1j * np.angle(bone))
    stripe_edges = np.linspace(-1, 1, 7) * (abs(bone) / 2 + 0.5 * torso_length)
    lateral_offsets = 1j * torso_length * BAR_WIDTH / 2 * np.array([-1, 1, 1, -1])
    for index in range(len(stripe_edges) - 1):
        corners = center + direction * (stripe_edges[index : index + 2].repeat(2) + lateral_offsets)
        color = (20, 110, 240) if index % 2 else (150, 150, 150)
        cv2.fillConvexPoly(image, to_points(corners).round().astype(np.int32), color)
    return image
