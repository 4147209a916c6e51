"""Creates the detector that a configuration names."""

from puppet_pose.config import Config
from puppet_pose.detectors.protocol import Detector


def make_detector(config: Config) -> Detector:
    """Return a new detector, or raise `ModelError` if its model files cannot be loaded."""
    match config.detector:
        case "fmp":
            from puppet_pose.detectors.fmp import FmpDetector

            return FmpDetector(config.body)
        case "movenet":
            from puppet_pose.detectors.movenet.detector import MoveNetDetector

            return MoveNetDetector(config.movenet_path, config.body)
        case _:
            from puppet_pose.detectors.blazepose.detector import BlazePoseDetector

            return BlazePoseDetector(config.body, config.model_dir)
