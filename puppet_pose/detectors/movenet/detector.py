"""The whole MoveNet network searches, and its heatmap branch alone reads a crop.

That branch is fully convolutional, so it runs on a crop whose size suits the body. Its peaks are as
accurate as the network's own decoding, and they include alternative positions.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from puppet_pose.arrays import Image, sigmoid
from puppet_pose.detectors.coco import ARM_ROWS, JOINT_COUNT, make_coco_detection
from puppet_pose.detectors.heatmaps import HEIGHT, MASS, find_heatmap_peaks
from puppet_pose.detectors.movenet.graph import extract_heatmap_branch
from puppet_pose.detectors.network import Network, read_network_file
from puppet_pose.detectors.protocol import Detection, Framing
from puppet_pose.errors import ModelError
from puppet_pose.image.window import Window

_LIGHTNING, _THUNDER = (1, 192, 192, 3), (1, 256, 256, 3)
_FRAMINGS = {
    (_LIGHTNING, "upper"): Framing(width=160, height=160, torso=63, neck_row=56, mirror=True),
    (_LIGHTNING, "full"): Framing(width=160, height=224, torso=60, neck_row=52, mirror=True),
    (_THUNDER, "upper"): Framing(width=224, height=224, torso=84, neck_row=76, mirror=True),
    (_THUNDER, "full"): Framing(width=224, height=288, torso=78, neck_row=68, mirror=True),
}
_UPPER_BODY_ROWS = slice(ARM_ROWS.stop)
_STRIDE, _PEAK_RADIUS = 4, 3
_MIN_PROPOSAL_HEIGHT = 0.1
"""The mean peak height below which the whole network's pose is not proposed."""


class MoveNetDetector:
    """`movenet_path` is a Lightning or Thunder `.tflite` file: int8, float16 or float32."""

    def __init__(self, movenet_path: str, body: str) -> None:
        if not movenet_path:
            raise ModelError("detector movenet needs movenet_path: a single-pose MoveNet .tflite")
        path = Path(movenet_path).expanduser()
        content = read_network_file(path)
        self._search_network = Network(content, path=path)
        framing = _FRAMINGS.get((self._search_network.input_shape, body))
        if (
            framing is None
            or self._search_network.output_shapes != [(1, 1, JOINT_COUNT, 3)]
            or not (branch := extract_heatmap_branch(content, (framing.width, framing.height)))
        ):
            raise ModelError(f"{path} is not a single-pose MoveNet, Lightning or Thunder")
        self.framing = framing
        self._scale, self._zero_point = np.float32(branch.scale), np.float32(branch.zero_point)
        self._crop_network = Network(
            branch.content, path=path, size=(framing.width, framing.height)
        )

    def detect(self, crop: Image) -> Sequence[Detection]:
        (output,) = self._crop_network.run_inference(crop)
        heatmaps = sigmoid((output - self._zero_point) * self._scale).transpose(2, 0, 1)
        peaks = find_heatmap_peaks(heatmaps, radius=_PEAK_RADIUS)[..., :MASS]
        peaks[..., :2] = (peaks[..., :2] + 0.5) * _STRIDE
        # Both curves are fitted to how often peaks of a height are a person, or are correct.
        mean_height = peaks[_UPPER_BODY_ROWS, 0, HEIGHT].mean(keepdims=True)
        score = sigmoid(25 * (mean_height - 0.41)).item()
        peaks[..., HEIGHT] = sigmoid(6.6 * (peaks[..., HEIGHT] - 0.4))
        return [make_coco_detection(peaks, score=score)]

    def search(self, scene: Image) -> Sequence[Detection]:
        """Return the one person whom the whole network selects."""
        rows, columns = scene.shape[:2]
        side = self._search_network.input_shape[1]
        window = Window((columns - 1) / 2, (rows - 1) / 2, max(rows, columns) / side, side, side)
        ((joints,),) = self._search_network.run_inference(window.crop_image(scene))
        mean_height = float(joints[_UPPER_BODY_ROWS, 2].mean())
        if mean_height < _MIN_PROPOSAL_HEIGHT:
            return []
        # Each row is y and x as fractions of the side, then the peak's height.
        peaks = np.column_stack([window.to_image(joints[:, 1::-1] * side), joints[:, 2]])
        return [make_coco_detection(peaks[:, None], score=mean_height)]
