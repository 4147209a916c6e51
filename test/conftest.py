from pathlib import Path

import numpy as np
import pytest

from puppet_pose import HeadYaw, Pose, State, downloads


@pytest.fixture(scope="session")
def data():
    """The labelled data, which cannot be distributed with the project."""
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("needs the labelled data in ../shared/data")
    return directory


@pytest.fixture(scope="session")
def demo_clip():
    """A man on a balance beam: 100 frames of 1080x1920 at 60 fps."""
    return downloads.fetch_demo_clip()


@pytest.fixture
def standing_pose():
    """Someone in a 300x300 image with their arms down, facing the camera and looking right."""
    trunk = [(150, 190), (150, 70), (150, 110)]
    arms = [(110, 110), (90, 180), (90, 240), (190, 110), (210, 180), (210, 240)]
    return Pose(
        id=1,
        selected=False,
        state=State.MEASURED,
        keypoints=np.array(trunk + arms, float),
        confidence=np.full(9, 0.9),
        uncertainty=np.full(9, 3.0),
        occluded=np.zeros(9, bool),
        scale=130.0,
        build=0,
        head_yaw=HeadYaw.RIGHT,
        head_yaw_probabilities=np.array([0.1, 0, 0, 0.9]),
        head_angle=np.pi / 2,
        body_angle=0.0,
    )
