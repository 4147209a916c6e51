"""The flexible mixture of parts (Yang and Ramanan): a detector in NumPy and OpenCV alone."""

from puppet_pose.detectors.fmp.detector import FmpDetector

__all__ = ["FmpDetector"]
