"""The detection requests that have no response yet, whichever process answers them."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from puppet_pose.arrays import Floats, Image, to_complex, to_points
from puppet_pose.detectors.crop import Crop
from puppet_pose.detectors.protocol import Detection
from puppet_pose.detectors.request import DetectionRequest, DetectionResponse, RequestType
from puppet_pose.motion.flow import Flow

REQUEST_TIMEOUTS = {
    RequestType.TRACK_CROP: 0.5,
    RequestType.QUICK_SEARCH: 2.0,
    RequestType.SEARCH: 2.0,
}
"""Seconds after which a response is no longer used."""


@dataclass(eq=False)
class PendingRequest:
    request: DetectionRequest
    crop: Crop
    time: float
    target: object
    """The track, proposal or search that the request is for."""
    flows: list[Flow] = field(default_factory=list)
    """The flow around the target in each frame since the request."""

    def to_current_frame(self, detection: Detection) -> Detection:
        """Convert a detection in the request's image to the pixels of the current frame."""
        detection = self.crop.to_image_detection(detection)
        for flow in self.flows:
            detection = replace(
                detection,
                keypoints=_displace_points(detection.keypoints, flow),
                face=_displace_points(detection.face, flow),
                peaks=_displace_points(detection.peaks, flow),
            )
        return detection


class PendingRequests:
    """Request numbers never repeat, so a response that arrives after a reset is ignored."""

    def __init__(self) -> None:
        self._numbers = itertools.count(1)
        self._requests: dict[int, PendingRequest] = {}

    def __iter__(self) -> Iterator[PendingRequest]:
        return iter(self._requests.values())

    def add_request(
        self, task: RequestType, crop: Crop, image: Image, time: float, target: object
    ) -> DetectionRequest:
        """Register and return a request for `image`, which holds the pixels of `crop`."""
        request = DetectionRequest(next(self._numbers), task, image)
        self._requests[request.number] = PendingRequest(request, crop, time, target)
        return request

    def count_requests(self, target: object) -> int:
        return sum(pending.target is target for pending in self)

    def record_flow(self, target: object, flow: Flow) -> None:
        for pending in self:
            if pending.target is target:
                pending.flows.append(flow)

    def remove_expired(self, time: float) -> int:
        """Remove the requests that have exceeded their timeouts, and return their count."""
        expired = [
            pending.request.number
            for pending in self
            if time - pending.time > REQUEST_TIMEOUTS[pending.request.task]
        ]
        for number in expired:
            del self._requests[number]
        return len(expired)

    def resolve_responses(
        self, responses: Sequence[DetectionResponse]
    ) -> list[tuple[object, list[Detection]]]:
        """Return the target and the detections, in current pixels, of each known response.

        The oldest request comes first.
        """
        return [
            (pending.target, [*map(pending.to_current_frame, response.detections)])
            for response in sorted(responses, key=lambda response: response.number)
            if (pending := self._requests.pop(response.number, None))
        ]

    def clear(self) -> None:
        self._requests.clear()


def _displace_points(points: Floats, flow: Flow) -> Floats:
    displaced = np.array(points, dtype=float)
    if displaced.size:
        displaced[..., :2] += to_points(flow.sample_displacements(to_complex(displaced)))
    return displaced
