"""A custom detector that finds a marker of a different color on each upper-body joint.

python examples/marker_detector.py VIDEO
"""

import sys

import cv2
import numpy as np

from puppet_pose import Detection, Framing, Joint, Tracker
from puppet_pose.arrays import Image
from puppet_pose.files.recordings import open_recording

MARKERS = {
    Joint.BELLY: (255, 128, 0),
    Joint.FACE: (255, 255, 0),
    Joint.NECK: (128, 0, 255),
    Joint.RIGHT_SHOULDER: (255, 0, 0),
    Joint.RIGHT_ELBOW: (0, 255, 0),
    Joint.RIGHT_WRIST: (0, 0, 255),
    Joint.LEFT_SHOULDER: (255, 0, 255),
    Joint.LEFT_ELBOW: (0, 255, 255),
    Joint.LEFT_WRIST: (0, 128, 0),
}
"""RGB."""


class MarkerDetector:
    framing = Framing(width=200, height=200, torso=60, neck_row=80)

    def detect(self, crop: Image) -> list[Detection]:
        keypoints, confidence = np.zeros((len(Joint), 2)), np.zeros(len(Joint))
        for joint, color in MARKERS.items():
            rows, columns = np.nonzero(cv2.inRange(crop, np.add(color, -30), np.add(color, 30)))
            if len(rows):
                keypoints[joint], confidence[joint] = (columns.mean(), rows.mean()), 0.95
        if not confidence[: Joint.RIGHT_SHOULDER].all():
            return []
        keypoints[confidence == 0] = keypoints[Joint.BELLY]
        return [Detection(keypoints=keypoints, confidence=confidence, score=1.0, sides=1.0)]

    def search(self, image: Image) -> list[Detection]:
        """Search the whole image like a crop, because color does not depend on scale."""
        return self.detect(image)


if __name__ == "__main__":
    tracker = Tracker(detector=MarkerDetector())
    with open_recording(sys.argv[1]) as recording:
        for frame in recording:
            for pose in tracker.update(frame.image, frame.stamp):
                print(frame.stamp, pose.keypoints[Joint.RIGHT_WRIST])
