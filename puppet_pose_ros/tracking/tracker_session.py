"""The tracker and its recent images, shared by the worker thread and the services."""

import itertools
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from puppet_pose import Camera, Config, Pose, Tracker
from puppet_pose.arrays import Image, Points
from puppet_pose.errors import InputError
from puppet_pose_ros.subscribers.adaptive_qos import MESSAGE_TIMEOUT
from puppet_pose_ros.tracking.detector_client import DetectorClient
from puppet_pose_ros.tracking.flow_client import FlowClient
from puppet_pose_ros.tracking.frame_buffer import BufferedFrame, FrameBuffer
from puppet_pose_ros.tracking.tracker_settings import TrackerNodeSettings

_MAX_CATCH_UP_INTERVAL = 0.1


@dataclass(frozen=True)
class TrackerState:
    """An immutable copy of the tracker's output, which any thread may read."""

    config: Config
    poses: Sequence[Pose]
    selected_id: int | None
    is_selecting: bool
    is_crowded: bool
    counts: Counter[str]

    @property
    def primary_pose(self) -> Pose | None:
        """The person on the topic `pose`. Nobody replaces a selected person who is lost."""
        if self.selected_id is None:
            return self.poses[0] if self.poses else None
        return next((pose for pose in self.poses if pose.id == self.selected_id), None)


@dataclass(frozen=True)
class HelperClients:
    flow: FlowClient
    detector: DetectorClient


class TrackerSession:
    """The only owner of the tracker and its lock. Every method is thread-safe."""

    state: TrackerState
    """Replaced after each change. Reading it never blocks."""

    def __init__(self, config: Config, get_settings: Callable[[], TrackerNodeSettings]) -> None:
        self.helpers: HelperClients | None = None
        self._get_settings = get_settings
        self._tracker = Tracker(config)
        self._poses: Sequence[Pose] = ()
        self._buffer = FrameBuffer()
        self._lock = threading.Lock()
        self._update_state()

    def process_frame(
        self,
        frame: BufferedFrame,
        publish_state: Callable[[TrackerState], None],
        *,
        camera: Camera | None = None,
        depth: Image | None = None,
    ) -> TrackerState:
        """Track in `frame`, call `publish_state`, and then buffer the frame.

        No service runs between these steps, so a published stamp is always in the buffer.
        """
        settings = self._get_settings()
        with self._lock_tracker() as tracker:
            flow, previous = None, self._buffer.latest_frame
            if self.helpers and previous and (window := tracker.flow_window):
                flow = self.helpers.flow.request_flow(
                    previous, frame, window, settings.flow_patience
                )
            self._update_tracker(frame, self.helpers, camera=camera, depth=depth, flow=flow)
            state = self._update_state()
            publish_state(state)
            self._buffer.add_frame(frame, settings.history)
            return state

    def get_frame(self, stamp: int = 0) -> BufferedFrame:
        """Return the buffered frame with this stamp in nanoseconds, or for 0 the latest."""
        with self._lock:
            return self._buffer.get_frame(stamp)

    def initialize_pose(self, frame: BufferedFrame, keypoints: Points) -> int:
        """Start from keypoints in an earlier frame, catch up, and return the person's id."""
        with self._lock_tracker() as tracker:
            latest = self._buffer.get_frame()
            if frame.size != latest.size or frame.source.time > latest.source.time:
                raise InputError("the image size has changed or time has jumped back since then")
            tracker.initialize(frame.image, keypoints, channels=frame.channels)
            later_frames = self._buffer.iterate_frames_after(frame.source.time)
            first_frames = list(itertools.islice(later_frames, 1))
            if first_frames:
                # A long interval after a frozen debug image would count as time without detection.
                start = max(frame.source.time, first_frames[0].source.time - _MAX_CATCH_UP_INTERVAL)
                frame = replace(frame, source=replace(frame.source, time=start))
            # Catching up must not wait for the helpers.
            for each in itertools.chain([frame], first_frames, later_frames):
                self._update_tracker(each, None)
            return tracker.selected_id or 0

    def select_point(self, point: tuple[float, float]) -> None:
        with self._lock_tracker() as tracker:
            if time.monotonic() - self._buffer.get_frame().source.receive_time > MESSAGE_TIMEOUT:
                raise InputError(f"no image has arrived for {MESSAGE_TIMEOUT:g} s")
            tracker.select(point)

    def select_id(self, person_id: int) -> None:
        with self._lock_tracker() as tracker:
            tracker.select_id(person_id)

    def clear_selection(self) -> None:
        with self._lock_tracker() as tracker:
            tracker.clear_selection()

    def reset_tracker(self) -> None:
        with self._lock_tracker() as tracker:
            tracker.reset()
            self._poses = ()

    def apply_config(self, config: Config) -> None:
        with self._lock_tracker() as tracker:
            tracker.configure(config)

    @contextmanager
    def _lock_tracker(self) -> Iterator[Tracker]:
        with self._lock:
            try:
                yield self._tracker
            finally:
                self._update_state()

    def _update_state(self) -> TrackerState:
        tracker = self._tracker
        self.state = TrackerState(
            tracker.config,
            self._poses,
            tracker.selected_id,
            tracker.selecting,
            bool(tracker.crowded),
            tracker.counts.copy(),
        )
        return self.state

    def _update_tracker(
        self, frame: BufferedFrame, helpers: HelperClients | None, **inputs: Any
    ) -> None:
        tracker, expired_count = self._tracker, self._tracker.counts["expired_request"]
        if helpers:
            max_wait = self._get_settings().detection_wait
            inputs["detect"] = partial(helpers.detector.exchange_requests, max_wait=max_wait)
        try:
            self._poses = tracker.update(
                frame.image, frame.source.time, channels=frame.channels, mask=frame.mask, **inputs
            )
        except InputError:
            raise
        except Exception:
            # An interrupted update could leave a state that fails on every later image.
            tracker.reset()
            self._poses = ()
            raise
        if helpers:
            helpers.flow.publish_window(lambda: tracker.flow_window)
            if tracker.counts["expired_request"] > expired_count:
                helpers.detector.report_expiry()
