"""Runs one tracker in its own process, on frames from standard input.

A request is a JSON line, `[height, width, stamp]` followed by BGR bytes, or `null` for a reset.
The response is a JSON line: the call's CPU seconds, then rows of x, y and confidence, or `null`.
Each tracker imports its own libraries, because the two cannot share an environment. This file
must run on Python 3.10.
"""

import json
import sys
import time
from typing import Any

import numpy as np

_COCO_LANDMARKS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]


class MediaPipeBackend:
    """`solutions.pose` in video mode with its defaults. It returns COCO's 17 keypoints."""

    def __init__(self) -> None:
        import mediapipe

        self._pose = mediapipe.solutions.pose.Pose()

    def reset_tracker(self) -> None:
        self._pose.reset()
        # The first frame after a reset reloads the networks, which must not be timed.
        self._pose.process(np.zeros((64, 64, 3), np.uint8))

    def process_frame(self, image: Any, stamp: float) -> tuple[float, Any]:
        import cv2

        rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
        rgb.flags.writeable = False
        start_time = time.process_time()
        landmarks = self._pose.process(rgb).pose_landmarks
        cpu_time = time.process_time() - start_time
        if landmarks is None:
            return cpu_time, None
        height, width = image.shape[:2]
        points = (landmarks.landmark[index] for index in _COCO_LANDMARKS)
        return cpu_time, [(p.x * width - 0.5, p.y * height - 0.5, p.visibility) for p in points]


class PuppetPoseBackend:
    """The default tracker, so that its start-up and memory are measured as MediaPipe's are."""

    def __init__(self) -> None:
        from puppet_pose import Tracker

        self._tracker = Tracker()

    def reset_tracker(self) -> None:
        self._tracker.reset()

    def process_frame(self, image: Any, stamp: float) -> tuple[float, Any]:
        start_time = time.process_time()
        poses = self._tracker.update(image, stamp)
        cpu_time = time.process_time() - start_time
        if not poses:
            return cpu_time, None
        return cpu_time, np.column_stack([poses[0].keypoints, poses[0].confidence]).tolist()


def main() -> None:
    backend = MediaPipeBackend() if sys.argv[1] == "mediapipe" else PuppetPoseBackend()
    for line in sys.stdin.buffer:
        response = (0.0, None)
        if request := json.loads(line):
            height, width, stamp = request
            pixels = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8)
            response = backend.process_frame(pixels.reshape(height, width, 3), stamp)
        else:
            backend.reset_tracker()
        print(json.dumps(response), flush=True)


if __name__ == "__main__":
    main()
