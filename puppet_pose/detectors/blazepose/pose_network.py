"""The pose network, which reads one person's joints, visibility and head yaw from a crop."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from puppet_pose.arrays import Floats, Image, sigmoid, to_complex
from puppet_pose.detectors.coco import ARM_ROWS, FACE_ROWS, HIP_ROWS, JOINT_COUNT, SHOULDER_ROWS
from puppet_pose.detectors.heatmaps import MASS, PEAK_COUNT, find_heatmap_peaks
from puppet_pose.detectors.network import Network, read_network_file
from puppet_pose.detectors.protocol import Framing
from puppet_pose.errors import ModelError

FRAMINGS = {
    "upper": Framing(width=160, height=160, torso=54, neck_row=62, mirror=True),
    "full": Framing(width=160, height=224, torso=54, neck_row=62, mirror=True),
}
_STRIDE, _PEAK_RADIUS = 4, 2
_ATTRIBUTE_STARTS = np.cumsum([0, 1, 1, JOINT_COUNT, JOINT_COUNT, 8]).tolist()
_PERSON, _LOG_SCALE = _ATTRIBUTE_STARTS[:2]
_IN_VIEW, _VISIBLE, _YAW = map(slice, _ATTRIBUTE_STARTS[2:], _ATTRIBUTE_STARTS[3:])
_YAW_COSINES = np.cos(np.arange(8) * np.pi / 4)
_TRUNK_LENGTH = 0.88
"""The mean distance from the neck to the hips' midpoint, in body scales."""


@dataclass(frozen=True, eq=False)
class PoseOutput:
    """The network's output for one crop, with the features that the calibration reads."""

    positions: Floats
    """`(17, PEAK_COUNT, 2)`, each COCO joint's peaks in crop pixels, highest first."""
    joint_features: Floats
    """`(17, PEAK_COUNT, n)`, predictors of whether a peak is correct."""
    person_features: Floats
    """Predictors of whether the crop is centered on a person."""
    side_features: Floats
    """Predictors of whether the left and right labels are correct."""
    visibility: Floats
    """`(17,)`."""
    yaw_probabilities: Floats


class PoseNetwork:
    def __init__(self, path: Path, framing: Framing) -> None:
        self._framing = framing
        size = framing.width, framing.height
        self._network = Network(read_network_file(path), path=path, size=size)
        if self._network.output_shapes[1:] != [(1, _ATTRIBUTE_STARTS[-1])]:
            raise ModelError(f"{path} is not a pose network written by `puppet-pose train`")

    def read_crop(self, crop: Image) -> PoseOutput:
        """Run the network on an RGB crop."""
        framing = self._framing
        heatmaps, attributes = self._network.run_inference(crop, gain=1 / 255)
        heatmaps = heatmaps.reshape(JOINT_COUNT, framing.height // _STRIDE, -1)
        peaks = find_heatmap_peaks(heatmaps, radius=_PEAK_RADIUS)
        positions, masses = (peaks[..., :2] + 0.5) * _STRIDE - 0.5, peaks[..., MASS]
        in_view, visibility = sigmoid(attributes[_IN_VIEW]), sigmoid(attributes[_VISIBLE])
        yaw = np.exp(attributes[_YAW] - attributes[_YAW].max())
        yaw /= yaw.sum()

        left, right = to_complex(positions[SHOULDER_ROWS, 0]).tolist()
        neck_offset = (left + right) / 2 - complex((framing.width - 1) / 2, framing.neck_row)
        log_scale = float(attributes[_LOG_SCALE])
        self._place_unseen_hips(positions, in_view, framing.torso * math.exp(log_scale))

        joint_features = np.empty((JOINT_COUNT, PEAK_COUNT, 3))
        joint_features[..., 0] = np.log((masses + 1e-3) / (1.001 - masses))
        joint_features[..., 1] = np.log(in_view + 1e-3)[:, None]
        joint_features[..., 2] = visibility[:, None]
        sharpness = masses[:, 0] * in_view
        person_features = [
            attributes[_PERSON],
            sharpness[FACE_ROWS].max(),
            sharpness[SHOULDER_ROWS].mean(),
            sharpness[ARM_ROWS].mean(),
            abs(neck_offset) / framing.torso,
            abs(log_scale),
        ]
        frontality = math.tanh(4 * (left - right).real / framing.torso)
        side_features = [
            self._compute_side_margin(heatmaps, peaks, SHOULDER_ROWS.start),
            self._compute_side_margin(heatmaps, peaks, ARM_ROWS.start),
            frontality * (yaw @ _YAW_COSINES),
            abs(frontality),
        ]
        return PoseOutput(
            positions,
            joint_features,
            np.array(person_features),
            np.array(side_features),
            visibility,
            yaw,
        )

    @staticmethod
    def _compute_side_margin(heatmaps: Floats, peaks: Floats, left_row: int) -> float:
        """Return the log ratio by which a joint pair's heatmaps prefer their own peaks."""
        pair = slice(left_row, left_row + 2)
        columns, rows = np.rint(peaks[pair, 0, :2].T).astype(int)
        (own_left, other_left), (other_right, own_right) = heatmaps[pair, rows, columns] + 1e-5
        return math.log(own_left * own_right / (other_left * other_right)) / 2

    @staticmethod
    def _place_unseen_hips(positions: Floats, in_view: Floats, scale: float) -> None:
        """Move hips that are out of view, whose heatmaps mean nothing, below the shoulders."""
        for side in np.flatnonzero(in_view[HIP_ROWS] < 0.5).tolist():
            shoulders = positions[SHOULDER_ROWS, 0]
            top = (2 * shoulders[side] + shoulders[1 - side]) / 3
            positions[HIP_ROWS.start + side] = np.add(top, (0, _TRUNK_LENGTH * scale))
