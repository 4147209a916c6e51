import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest

from puppet_pose import Config, Tracker

EXAMPLE = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "marker_detector.py"))


@pytest.mark.parametrize("config", [Config(), Config(detection_interval=0.01, detection_rate=30)])
def test_the_documented_detector_drives_the_tracker(synthetic_image, standing_pose, config):
    for joint, color in EXAMPLE["MARKERS"].items():
        center = standing_pose.keypoints[joint].astype(int).tolist()
        cv2.circle(synthetic_image, center, 7, color[::-1], cv2.FILLED)
    tracker = Tracker(config, detector=EXAMPLE["MarkerDetector"]())
    for index in range(20):
        (pose,) = tracker.update(np.roll(synthetic_image, 2 * index, axis=1), index / 30)
        expected = standing_pose.keypoints + np.array([2 * index, 0])
        assert np.abs(pose.keypoints - expected).max() < 0.15 * pose.scale
    assert tracker.counts["own_detection"] > 1
