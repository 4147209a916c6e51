"""Combines the two networks, and calibrates their outputs as probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from puppet_pose.arrays import Image, predict_probability
from puppet_pose.detectors.blazepose.pose_network import FRAMINGS, PoseNetwork, PoseOutput
from puppet_pose.detectors.blazepose.search_network import SEARCH_SIZE, SearchNetwork
from puppet_pose.detectors.coco import FACE_ROWS, make_coco_detection
from puppet_pose.detectors.protocol import Detection
from puppet_pose.models.loader import Model, find_network_file, load_model
from puppet_pose.skeleton import Joint, convert_coco_keypoints
from puppet_pose.tracker_parameters import TrackerParameters


class BlazePoseDetector:
    def __init__(self, body: str = "upper", model_dir: str = "") -> None:
        self.framing = FRAMINGS[body]
        self.pose_network = PoseNetwork(find_network_file("pose", model_dir), self.framing)
        self._search_network = SearchNetwork(find_network_file("search", model_dir))
        self._calibration = load_model("blazepose_odds")
        self.tracker_parameters = TrackerParameters(
            search_size=SEARCH_SIZE,
            searches_everyone=True,
            search_score_weight=float(self._calibration["search"]),
        )

    def detect(self, crop: Image) -> Sequence[Detection]:
        return [calibrate_output(self.pose_network.read_crop(crop), self._calibration)]

    def search(self, scene: Image) -> Sequence[Detection]:
        return self._search_network.propose_people(scene)


def calibrate_output(output: PoseOutput, calibration: Model) -> Detection:
    """Convert the pose network's output to a detection, with the coefficients in `calibration`."""
    confidence = predict_probability(output.joint_features, calibration["joint"])
    score = predict_probability(output.person_features, calibration["person"])
    visibility = convert_coco_keypoints(output.visibility[:, None])[:, 0]
    # From behind, no face point is visible although the head is.
    visibility[Joint.FACE] = max(output.visibility[FACE_ROWS].max(), visibility[Joint.NECK])
    return replace(
        make_coco_detection(np.dstack([output.positions, confidence]), score=float(score)),
        sides=float(predict_probability(output.side_features, calibration["sides"])),
        visibility=visibility,
        yaw_probabilities=output.yaw_probabilities,
    )
