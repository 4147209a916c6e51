"""Runs the tracker on clips, optionally in several processes."""

import itertools
import multiprocessing
import signal
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from puppet_pose.arrays import Floats, Image, Points
from puppet_pose.config import Config
from puppet_pose.detectors.factory import make_detector
from puppet_pose.errors import InputError
from puppet_pose.evaluation.clips import Clip
from puppet_pose.evaluation.metrics import ClipResult
from puppet_pose.evaluation.variations import Variation, keep_unchanged
from puppet_pose.progress import show_progress
from puppet_pose.skeleton import KEYPOINT_COUNT
from puppet_pose.tracker import Tracker

type FrameProcessor = Callable[[Image, float], tuple[Points, Floats] | None]
"""Takes an image and its stamp. Returns keypoints and their confidence, or None for no pose."""

_WARM_UP_FRAME_COUNT = 2

_get_detector = lru_cache(maxsize=32)(make_detector)
_warmed_up: set[tuple[Config, bool]] = set()


@dataclass(frozen=True)
class Trial:
    """One way to run the tracker on a clip."""

    config: Config
    manual: bool = False
    """Whether the tracker is initialized with the first frame's labels."""
    start_noise: float = 0.0
    """The standard deviation, in torso lengths, of noise added to those labels."""
    variation: Variation = keep_unchanged

    def track_clip(self, clip: Clip, images: Iterable[Image]) -> ClipResult:
        """Return a new tracker's output. The first frame's CPU time includes a manual start."""
        if (self.config, self.manual) not in _warmed_up:
            # Models load on first use, which must not count as a frame's CPU time.
            first_images = list(itertools.islice(images := iter(images), _WARM_UP_FRAME_COUNT))
            self._run_tracker(clip.select_frames(np.arange(len(first_images))), first_images)
            _warmed_up.add((self.config, self.manual))
            images = itertools.chain(first_images, images)
        return self._run_tracker(*self.variation(clip, images))

    def _run_tracker(self, clip: Clip, images: Iterable[Image]) -> ClipResult:
        tracker = Tracker(self.config, detector=_get_detector(self.config))
        keypoint_count = KEYPOINT_COUNT[self.config.body]

        def process_frame(image: Image, stamp: float) -> tuple[Points, Floats] | None:
            try:
                if self.manual and stamp == 0:
                    tracker.initialize(image, self._sample_first_pose(clip, image)[:keypoint_count])
                poses = tracker.update(image, stamp)
            except InputError as error:
                raise InputError(f"{clip.name}: {error}") from error
            if not poses or (self.manual and not poses[0].selected):
                return None
            return poses[0].keypoints, poses[0].confidence

        return record_result(clip, images, process_frame, keypoint_count=keypoint_count)

    def _sample_first_pose(self, clip: Clip, image: Image) -> Points:
        """Noise never moves a label out of the image, where a user could not click."""
        rng = np.random.default_rng(zlib.crc32(clip.name.encode()))
        standard_deviation = self.start_noise and self.start_noise * np.nanmedian(
            clip.torso_lengths
        )
        keypoints: Points = rng.normal(clip.labels[0], standard_deviation)
        is_clipped = clip.is_in_image[0] & (self.start_noise > 0)
        keypoints[is_clipped] = keypoints[is_clipped].clip(0, np.subtract(image.shape[1::-1], 1))
        return keypoints


def record_result(
    clip: Clip,
    images: Iterable[Image],
    process_frame: FrameProcessor,
    *,
    keypoint_count: int = KEYPOINT_COUNT["full"],
    clock: Callable[[], float] = time.process_time,
) -> ClipResult:
    """Call `process_frame` on each of `images`, and record its output and its time on `clock`."""
    shape = (len(clip.labels), keypoint_count)
    result = ClipResult(clip, np.full((*shape, 2), np.nan), np.zeros(shape), np.zeros(shape[0]))
    for index, (image, stamp) in enumerate(zip(images, clip.stamps.tolist(), strict=True)):
        start_time = clock()
        output = process_frame(image, stamp)
        result.cpu_times[index] = clock() - start_time
        if output is not None:
            result.keypoints[index], result.confidence[index] = output
    return result


def run_trials(
    clips: Sequence[Clip], trials: Iterable[Trial], *, jobs: int = 1
) -> dict[Trial, list[ClipResult]]:
    """Return each trial's result on every clip, using up to `jobs` processes.

    Each trial decodes the video as it goes, so memory use does not depend on the clip's length.
    """
    unique_trials = list(dict.fromkeys(trials))
    if not unique_trials:
        return {}
    # A ModelError is raised once here, and not in every worker process.
    _get_detector(unique_trials[0].config)
    by_clip = _map_clips(partial(_run_clip_trials, unique_trials), clips, min(jobs, len(clips)))
    by_trial = zip(*show_progress(by_clip, "Clips", total=len(clips)), strict=True)
    return dict(zip(unique_trials, map(list, by_trial), strict=True))


def _run_clip_trials(trials: Sequence[Trial], clip: Clip) -> list[ClipResult]:
    return [trial.track_clip(clip, clip.read_images()) for trial in trials]


def _map_clips(
    function: Callable[[Clip], list[ClipResult]], clips: Sequence[Clip], jobs: int
) -> Iterator[list[ClipResult]]:
    if jobs == 1:
        yield from map(function, clips)
        return
    # Forking would copy the libraries' thread pools without their threads.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(jobs, context, signal.signal, (signal.SIGINT, signal.SIG_DFL)) as pool:
        yield from pool.map(function, clips)
