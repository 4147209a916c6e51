"""The trackers that ours is compared with. Each has a `track_clip` like that of `Trial`."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from benchmarks.peer_environment import get_mediapipe_python
from puppet_pose.arrays import Floats, Image, Points
from puppet_pose.evaluation.clips import Clip
from puppet_pose.evaluation.metrics import ClipResult
from puppet_pose.evaluation.trials import record_result
from puppet_pose.image.window import Window
from puppet_pose.skeleton import convert_coco_keypoints

type Backend = Literal["mediapipe", "puppet_pose"]

_COCO_KEYPOINT_COUNT = 17
_COCO_SHOULDERS, _COCO_HIPS = [5, 6], [11, 12]
_MIN_CROP_KEYPOINT_SCORE = 0.2
_TORSO_EXPANSION, _BODY_EXPANSION = 1.9, 1.2
"""The constants of the cropping rule in Google's MoveNet tutorial."""


class WorkerProcess:
    """A tracker in a `benchmarks.worker` process. The time of the pipe is not counted."""

    def __init__(self, backend: Backend) -> None:
        python = get_mediapipe_python() if backend == "mediapipe" else sys.executable
        self._log_file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the process
        self._cpu_time = 0.0
        self._process = subprocess.Popen(
            [python, "-m", "benchmarks.worker", backend],
            cwd=Path(__file__).parents[1],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log_file,
        )

    def track_clip(self, clip: Clip, images: Iterable[Image]) -> ClipResult:
        self._send_request(None)
        return record_result(clip, images, self.process_frame, clock=lambda: self._cpu_time)

    def process_frame(self, image: Image, stamp: float) -> tuple[Points, Floats] | None:
        rows = self._send_request([*image.shape[:2], stamp], image.tobytes())
        if rows is None:
            return None
        keypoints = convert_coco_keypoints(rows) if len(rows) == _COCO_KEYPOINT_COUNT else rows
        return keypoints[:, :2], keypoints[:, 2]

    def get_resident_megabytes(self) -> float:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024

    def close(self) -> None:
        self._process.communicate()
        self._log_file.close()

    def _send_request(self, request: object, pixels: bytes = b"") -> Floats | None:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.writelines([json.dumps(request).encode(), b"\n", pixels])
            self._process.stdin.flush()
            cpu_time, rows = json.loads(self._process.stdout.readline())
        except (BrokenPipeError, ValueError):
            self._log_file.seek(0)
            sys.exit(f"The worker process exited:\n{self._log_file.read().decode()}")
        self._cpu_time += cpu_time
        return None if rows is None else np.array(rows)


class MoveNetPeer:
    """MoveNet on every frame, without smoothing, cropped by the rule in Google's tutorial."""

    def __init__(self, model_path: Path) -> None:
        self._network = Interpreter(model_path=str(model_path), num_threads=1)
        self._network.allocate_tensors()
        (self._input,) = self._network.get_input_details()
        (self._output,) = self._network.get_output_details()

    def track_clip(self, clip: Clip, images: Iterable[Image]) -> ClipResult:
        coco = np.zeros((_COCO_KEYPOINT_COUNT, 3))

        def process_frame(image: Image, stamp: float) -> tuple[Points, Floats]:
            window = self._compute_window(coco, image.shape[1], image.shape[0])
            crop = cv2.cvtColor(window.crop_image(image), cv2.COLOR_BGR2RGB)
            self._network.set_tensor(self._input["index"], crop[None].astype(self._input["dtype"]))
            self._network.invoke()
            output = self._network.get_tensor(self._output["index"])[0, 0]
            coco[:, :2] = window.to_image(output[:, 1::-1] * window.width - 0.5)
            coco[:, 2] = output[:, 2]
            keypoints = convert_coco_keypoints(coco)
            return keypoints[:, :2], keypoints[:, 2]

        return record_result(clip, images, process_frame)

    def _compute_window(self, coco: Floats, width: int, height: int) -> Window:
        """Return a square around the hips of the previous pose `coco`, or else the whole image."""
        side = int(self._input["shape"][1])
        x, y, half_size = (width - 1) / 2, (height - 1) / 2, max(width, height) / 2
        is_detected = coco[:, 2] > _MIN_CROP_KEYPOINT_SCORE
        if is_detected[_COCO_SHOULDERS].any() and is_detected[_COCO_HIPS].any():
            center = coco[_COCO_HIPS, :2].mean(axis=0)
            distances = np.abs(coco[:, :2] - center).max(axis=1)
            pose_half_size = max(
                _TORSO_EXPANSION * distances[_COCO_SHOULDERS + _COCO_HIPS].max(),
                _BODY_EXPANSION * distances[is_detected].max(),
            )
            pose_half_size = min(pose_half_size, max(*center, *((width, height) - center)))
            if pose_half_size <= half_size:
                (x, y), half_size = center, float(pose_half_size)
        return Window(x, y, 2 * half_size / side, side, side)
