"""Which depth image belongs to a color image, and why none does. Bags and nodes share it."""

import statistics
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import numpy as np

from puppet_pose.arrays import Image
from puppet_pose.camera import Camera
from puppet_pose.errors import InputError
from puppet_pose.image.depth import check_depth, measure_torso_size
from puppet_pose.image.message_decoding import decode_depth, stamp_to_seconds
from puppet_pose.input_settings import DEFAULT_INPUT_SETTINGS, InputSettings
from puppet_pose.pose import Pose

MAX_RECEIVE_INTERVAL = 1.0
"""Seconds between two arrivals, beyond which similar stamps mean that a recording has looped."""

_MAX_UNPAIRED_COUNT = 5
"""Consecutive images without depth that do not yet count as a fault."""
_TORSO_SIZE_LIMITS = (0.15, 1.5)
"""Metres. An adult's torso measures about 0.55 m, so a wrong unit gives a size outside these."""
_TORSO_SAMPLE_COUNT = 9


class ReceivedMessage(Protocol):
    """An `Image` or `CompressedImage` with its time of arrival in seconds."""

    @property
    def message(self) -> Any: ...

    @property
    def receive_time(self) -> float: ...


def check_depth_alignment(
    image_frame_id: str, depth_frame_id: str, settings: InputSettings = DEFAULT_INPUT_SETTINGS
) -> None:
    """Raise `InputError` if the two frame ids show that depth comes from another viewpoint."""
    frame_ids = {image_frame_id.lstrip("/"), depth_frame_id.lstrip("/")} - {""}
    if len(frame_ids) > 1 and not settings.assume_aligned_depth:
        raise InputError(
            f"depth is in the frame {depth_frame_id!r} and the image is in {image_frame_id!r}, so "
            "depth is not aligned; use the driver's aligned topic, or set assume_aligned_depth"
        )


class DepthUnitCheck:
    """Detects a wrong depth unit from the torso sizes that depth implies.

    The lifter ignores such depth for each person; this class names the cause.
    """

    def __init__(self) -> None:
        self._torso_sizes: deque[float] = deque(maxlen=_TORSO_SAMPLE_COUNT)

    @property
    def error_message(self) -> str:
        """Why the unit is implausible, or an empty string."""
        minimum, maximum = _TORSO_SIZE_LIMITS
        sizes = self._torso_sizes
        if len(sizes) < _TORSO_SAMPLE_COUNT or any(minimum <= size <= maximum for size in sizes):
            return ""
        return (
            f"the depth values imply a torso of {statistics.median(sizes):.2g} m, outside "
            f"{minimum:g} to {maximum:g} m; check depth_unit and the depth's alignment"
        )

    def record_poses(
        self, poses: Sequence[Pose], depth: Image, camera: Camera, image_size: tuple[int, int]
    ) -> None:
        """Record the torso size of each person in one frame."""
        sizes = (measure_torso_size(pose, depth, camera, image_size) for pose in poses)
        self._torso_sizes.extend(size for size in sizes if np.isfinite(size))


class DepthPairer:
    """Pairs the images of one camera with depth. Use it from one thread."""

    def __init__(self) -> None:
        self._pairing_error = "no depth image has been paired with an image yet"
        self._unpaired_count = 0
        self._previous_image_stamp = 0.0
        self._unit_check = DepthUnitCheck()
        self._paired: tuple[Image, tuple[int, int]] | None = None

    @property
    def error_message(self) -> str:
        """Why depth is not in use; empty only while it is."""
        return self._pairing_error or self._unit_check.error_message

    def pair_depth(
        self,
        image: ReceivedMessage,
        depth_candidates: Iterable[ReceivedMessage],
        image_size: tuple[int, int],
        settings: InputSettings = DEFAULT_INPUT_SETTINGS,
    ) -> Image | None:
        """Return the decoded depth nearest in time to `image`, or None if it is not usable."""
        self._paired = None
        nearest, interval = self._find_nearest(image, list(depth_candidates))
        if nearest is None or interval > settings.depth_tolerance:
            self._unpaired_count += 1
            if self._pairing_error or self._unpaired_count > _MAX_UNPAIRED_COUNT:
                self._pairing_error = (
                    "no depth image has arrived"
                    if nearest is None
                    else f"the nearest depth image is {interval:.3f} s from the image, which "
                    f"exceeds depth_tolerance ({settings.depth_tolerance:g} s)"
                )
            return None
        self._unpaired_count = 0
        try:
            frame_ids = image.message.header.frame_id, nearest.message.header.frame_id
            check_depth_alignment(*frame_ids, settings)
            depth = decode_depth(nearest.message, settings)
            check_depth(depth, image_size)
        except InputError as error:
            self._pairing_error = str(error)
            return None
        self._pairing_error, self._paired = "", (depth, image_size)
        return depth

    def check_body_size(self, poses: Sequence[Pose], camera: Camera | None) -> None:
        """Compare the last paired depth with the people tracked in its image."""
        if self._paired and camera:
            self._unit_check.record_poses(poses, self._paired[0], camera, self._paired[1])

    def _find_nearest(
        self, image: ReceivedMessage, candidates: list[ReceivedMessage]
    ) -> tuple[ReceivedMessage | None, float]:
        """Compare stamps where both are nonzero and unique, and otherwise times of arrival."""
        image_stamp = stamp_to_seconds(image.message.header)
        has_unique_stamp = image_stamp not in (0, self._previous_image_stamp)
        self._previous_image_stamp = image_stamp
        stamps = [stamp_to_seconds(candidate.message.header) for candidate in candidates]

        def compute_interval(candidate: ReceivedMessage, stamp: float) -> float:
            receive_interval = abs(candidate.receive_time - image.receive_time)
            if not (has_unique_stamp and stamp and stamps.count(stamp) == 1):
                return receive_interval
            stamp_interval = abs(stamp - image_stamp)
            is_recent = receive_interval < MAX_RECEIVE_INTERVAL
            return stamp_interval if is_recent else max(stamp_interval, receive_interval)

        intervals = list(map(compute_interval, candidates, stamps))
        if not intervals:
            return None, float("inf")
        return candidates[intervals.index(min(intervals))], min(intervals)
