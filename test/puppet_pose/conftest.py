import cv2
import numpy as np
import pytest

from puppet_pose import Tracker
from puppet_pose.arrays import to_complex
from puppet_pose.files.recordings import open_recording


@pytest.fixture
def body(standing_pose):
    """The standing pose's nine keypoints as complex numbers."""
    return to_complex(standing_pose.keypoints)


@pytest.fixture
def synthetic_image(standing_pose):
    """The standing pose on a gray background: white shirt, red right arm, blue left arm."""
    image = np.full((300, 300, 3), 110, np.uint8)
    points = standing_pose.keypoints.astype(np.int32)
    cv2.rectangle(image, (112, 105), (188, 220), (240, 240, 240), cv2.FILLED)
    cv2.circle(image, tuple(points[1].tolist()), 28, (120, 150, 200), cv2.FILLED)
    cv2.polylines(image, [np.vstack([points[3:6], [90, 255]])], False, (30, 30, 200), 24)
    cv2.polylines(image, [np.vstack([points[6:9], [210, 255]])], False, (200, 60, 30), 24)
    return image


@pytest.fixture(scope="session")
def demo_frames(demo_clip):
    """The demo clip at a third of its size and 30 fps: 50 frames of 360x640."""
    with open_recording(str(demo_clip)) as recording:
        images = [
            cv2.resize(frame.image, (360, 640), interpolation=cv2.INTER_AREA) for frame in recording
        ]
    for image in images:
        image.flags.writeable = False
    return images[::2]


@pytest.fixture(scope="session")
def baseline_poses(demo_frames):
    """The default tracker's pose in each of `demo_frames`."""
    tracker = Tracker()
    return [tracker.update(image, index / 30)[0] for index, image in enumerate(demo_frames)]
