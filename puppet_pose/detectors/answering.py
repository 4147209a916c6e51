"""Runs a detector on a request, in the tracker's process or in another one."""

from puppet_pose.detectors.protocol import Detector
from puppet_pose.detectors.request import DetectionRequest, DetectionResponse, RequestType
from puppet_pose.threads import limit_threads


@limit_threads()
def answer(detector: Detector, request: DetectionRequest) -> DetectionResponse:
    """Return the detections of `detector` in the request's image."""
    run_detector = detector.detect if request.task is RequestType.TRACK_CROP else detector.search
    return DetectionResponse(request.number, tuple(run_detector(request.image)))
