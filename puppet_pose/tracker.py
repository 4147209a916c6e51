"""The tracker: frames in, poses out."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from puppet_pose.arrays import Image, to_points
from puppet_pose.camera import Camera
from puppet_pose.config import Config
from puppet_pose.detectors.factory import make_detector
from puppet_pose.detectors.protocol import Detector
from puppet_pose.detectors.request import DetectionRequest, DetectionResponse
from puppet_pose.errors import InputError
from puppet_pose.image.depth import check_depth
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.motion.flow import Flow, compute_flow_window
from puppet_pose.pose import Pose
from puppet_pose.skeleton import KEYPOINT_COUNT, MIRRORED
from puppet_pose.threads import limit_threads
from puppet_pose.timestamps import TimestampNormalizer
from puppet_pose.tracker_parameters import get_tracker_parameters
from puppet_pose.tracking.detection_pipeline import DetectionPipeline, Transport
from puppet_pose.tracking.frame_context import FrameContext
from puppet_pose.tracking.initial_state import InitialState
from puppet_pose.tracking.lifecycle import TrackStatus
from puppet_pose.tracking.mirroring import correct_mirrored_pose
from puppet_pose.tracking.selection import PendingSelection
from puppet_pose.tracking.track import Track
from puppet_pose.tracking.track_manager import TrackManager


class Tracker:
    """Tracks people in the frames of one camera, online. Use it from one thread at a time."""

    def __init__(self, config: Config | None = None, *, detector: Detector | None = None) -> None:
        """`detector` is your own detector, which replaces the one that `config` names.

        Raises `ModelError` if the detector's model files cannot be loaded.
        """
        self._config = config or Config()
        self.configure(self._config)
        detector = detector or make_detector(self._config)
        self.counts: Counter[str] = Counter()
        """How many flows and detections it computed or was given, and how many requests expired."""
        self._manager = TrackManager(get_tracker_parameters(detector))
        self._pipeline = DetectionPipeline(detector, self._manager, self.counts)
        self.reset()

    @property
    def config(self) -> Config:
        return self._config

    @property
    def requests(self) -> tuple[DetectionRequest, ...]:
        """The requests that the last `update` made, if it was given `answers`."""
        return tuple(self._requests)

    @property
    def flow_window(self) -> Window | None:
        """The window in which an external flow is needed for the next frame."""
        tracks = self._manager.confirmed_tracks or self._manager.active_tracks
        if not tracks:
            return None
        keypoints, scales = map(np.array, zip(*(track.body for track in tracks), strict=True))
        return compute_flow_window(to_points(keypoints), scales)

    @property
    def selected_id(self) -> int | None:
        """The id of the selected person, also while they are lost."""
        return selected.identity.id if (selected := self._manager.selected) else None

    @property
    def selecting(self) -> bool:
        """Whether `select` is still searching for its person."""
        return self._pipeline.selection is not None

    @property
    def tracks(self) -> tuple[Track, ...]:
        """The internal state behind each pose, for training. It may change between releases."""
        return tuple(self._manager.reported)

    @property
    def crowded(self) -> bool:
        """Whether, with `max_people` above 1, more people than that are in view."""
        is_limited = self._config.max_people > 1 and self._config.start == "automatic"
        return is_limited and len(self._manager.confirmed_tracks) > len(self._manager.reported)

    def configure(self, config: Config) -> None:
        """Change settings between frames. Those of the detector and the body cannot change."""
        for name, setting in Config.get_declarations().items():
            if not setting.live and getattr(config, name) != getattr(self._config, name):
                raise InputError(f"{name} cannot change while tracking; make a new tracker")
        if config.max_people > 1:
            import_module("scipy.optimize")  # The association would otherwise stall a frame on it.
        self._config = config

    def reset(self) -> None:
        """Forget everyone, including the selected person. An id is never used twice."""
        self._manager.clear_tracks()
        self._size: tuple[int, int] | None = None
        self._time = 0.0
        self._restart_stream()

    @limit_threads()
    def initialize(self, frame: Image, keypoints: ArrayLike, *, channels: str = "bgr") -> None:
        """Select and track the person with these `(9, 2)` or `(15, 2)` pixels, NaN where hidden.

        The next `update` may bring the same frame or a later one, with any stamp.
        """
        image, count = Frame(frame, channels=channels), KEYPOINT_COUNT[self._config.body]
        initial = InitialState.from_keypoints(keypoints, image, count)
        if self._config.mirrored_camera:
            order = MIRRORED[:count]
            initial = replace(initial, body=initial.body[order], variance=initial.variance[order])
        self._update_image_size(image)
        self._restart_stream()
        self._manager.create_manual_track(initial, FrameContext(image, self._config, self._time))

    def select(self, point: Sequence[float]) -> None:
        """Select the person at an `(x, y)` pixel.

        If no tracked person is there, the next updates search there for up to one second.
        """
        width, height = self._size or (math.inf, math.inf)
        if np.shape(point) != (2,) or not all(isinstance(value, Real) for value in point):
            raise InputError(f"point must be two numbers, x and y, not {point!r}")
        if not (0 <= point[0] < width and 0 <= point[1] < height):
            size = f"{width}x{height} " if self._size else ""
            raise InputError(f"({point[0]:g}, {point[1]:g}) is outside the {size}image")
        self._pipeline.selection = PendingSelection(complex(*point))
        self._resolve_selection()

    def select_id(self, person_id: int) -> None:
        """Select the person who has `person_id` in the poses of the last `update`."""
        tracks = {id_: track for track, id_ in self._manager.reported.items()}
        if person_id == self.selected_id:
            return
        if person_id not in tracks:
            raise InputError(
                f"no tracked person has id {person_id!r}; the ids are {sorted(tracks)}"
            )
        self._pipeline.selection = None
        self._manager.select_track(tracks[person_id])

    def clear_selection(self) -> None:
        """Select nobody. Everyone keeps their id."""
        self._pipeline.selection = None
        self._manager.select_track(None)

    @limit_threads()
    def update(
        self,
        frame: Image,
        stamp: float,
        *,
        channels: str = "bgr",
        depth: Image | None = None,
        camera: Camera | None = None,
        mask: Image | None = None,
        flow: Flow | None = None,
        answers: Sequence[DetectionResponse] | None = None,
        detect: Transport | None = None,
    ) -> list[Pose]:
        """Return the people in `frame`, which was taken at `stamp` seconds; a selected one first.

        `camera` gives each pose a `body3d`, with range from the aligned `depth` if there is one.
        `mask` is nonzero where an object hides the scene. `flow` is used if it spans exactly the
        previous frame and this one. With `answers`, even an empty list, the tracker runs no
        detector and leaves its new requests in `requests`. `detect` is called instead with each
        batch of new requests, and returns the responses that are ready, or None to have the
        tracker run its own detector.
        """
        image = Frame(frame, channels=channels, mask=mask)
        _check_inputs(image, stamp, camera, depth)
        if flow is not None and (flow.since, flow.until) != (self._stamp, stamp):
            flow = None
        context = self._advance_time(image, float(stamp), camera, depth)
        transport = detect if answers is None else self._make_delayed_transport(answers)

        self._predict_tracks(context, flow)
        requests = self._pipeline.schedule_detections(context, is_delayed=answers is not None)
        results = self._pipeline.run_detector(context, requests, transport)
        detections = self._pipeline.associate_detections(context, results)
        for track in self._manager.active_tracks:
            track.update_state(context, detections.get(track))
        self._update_track_statuses(context)
        return self._get_poses(context)

    def _restart_stream(self) -> None:
        self._normalizer = TimestampNormalizer()
        self._stamp: float | None = None
        self._stream_time: float | None = None
        self._requests: list[DetectionRequest] = []
        self._pipeline.restart_search()

    def _update_image_size(self, frame: Frame) -> None:
        """On a change of size, lose every track. The next search re-identifies their people."""
        if self._size is not None and self._size != (frame.width, frame.height):
            self._manager.lose_tracks(self._manager.active_tracks)
            for track in self._manager.tracks:
                track.identity.trajectory.rescale_positions(frame.width / self._size[0])
            self._pipeline.restart_search()
        self._size = frame.width, frame.height

    def _advance_time(
        self, frame: Frame, stamp: float, camera: Camera | None, depth: Image | None
    ) -> FrameContext:
        normalized = self._normalizer.normalize_stamp(stamp)
        if normalized.is_restart:
            self.reset()
            normalized = self._normalizer.normalize_stamp(stamp)
        self._update_image_size(frame)
        elapsed_time = 0.0 if self._stream_time is None else normalized.time - self._stream_time
        self._stamp, self._stream_time, self._requests = stamp, normalized.time, []
        self._time += elapsed_time
        return FrameContext(frame, self._config, self._time, elapsed_time, camera, depth)

    def _make_delayed_transport(self, answers: Sequence[DetectionResponse]) -> Transport:
        def queue_requests(requests: Sequence[DetectionRequest]) -> Sequence[DetectionResponse]:
            self._requests += requests
            return answers

        return queue_requests

    def _predict_tracks(self, context: FrameContext, flow: Flow | None) -> None:
        for track in self._manager.active_tracks:
            is_usable = flow is not None and flow.contains_points(track.body.keypoints)
            self.counts["given_flow" if is_usable else "own_flow"] += context.elapsed_time > 0
            if used_flow := track.predict_state(context, flow if is_usable else None):
                self._pipeline.pending.record_flow(track, used_flow)
                is_tentative = track.status is TrackStatus.TENTATIVE
                if is_tentative and not self._manager.may_be_limb(track):
                    track.record_motion(used_flow)

    def _update_track_statuses(self, context: FrameContext) -> None:
        previous = [*self._manager.reported]
        self._resolve_selection()
        self._manager.update_track_statuses(context, is_searching=self._pipeline.has_proposals)
        self._pipeline.update_search(previous)

    def _resolve_selection(self) -> None:
        selection = self._pipeline.selection
        if selection and (track := self._manager.find_track_at(selection.point)):
            self._manager.select_track(track)
            self._pipeline.selection = None

    def _get_poses(self, context: FrameContext) -> list[Pose]:
        poses = [track.get_pose(context, id_) for track, id_ in self._manager.reported.items()]
        return [*map(correct_mirrored_pose, poses)] if self._config.mirrored_camera else poses


def _check_inputs(frame: Frame, stamp: float, camera: Camera | None, depth: Image | None) -> None:
    if not isinstance(stamp, Real) or not math.isfinite(stamp):
        raise InputError(f"stamp must be a finite number of seconds, not {stamp!r}")
    if camera is not None and not isinstance(camera, Camera):
        raise InputError(f"camera must be a Camera, not {type(camera).__name__}")
    if depth is not None:
        check_depth(depth, (frame.width, frame.height))
