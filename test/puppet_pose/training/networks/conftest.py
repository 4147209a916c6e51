import json

import cv2
import numpy as np
import pytest

IMAGE_SIDE = 128
FRONT_VIEW = np.array(
    [
        *[(64, 28), (66, 26), (62, 26), (69, 27), (59, 27)],
        *[(74, 40), (54, 40), (80, 55), (48, 55), (84, 70), (44, 70)],
        *[(70, 68), (58, 68), (71, 90), (57, 90), (72, 112), (56, 112)],
    ],
    float,
)
"""A person who faces the camera, in COCO's joint order."""


@pytest.fixture
def front_view():
    return FRONT_VIEW.copy()


@pytest.fixture
def data_directory(tmp_path):
    """Twenty scenes of one person, whose left wrist is a white disk, and four backgrounds."""
    directory, rng, rows = tmp_path / "data", np.random.default_rng(0), []
    for name in ("scenes", "backgrounds"):
        (directory / name).mkdir(parents=True)
    for index in range(20):
        points = FRONT_VIEW + rng.integers(-10, 10, 2)
        image = np.zeros((IMAGE_SIDE, IMAGE_SIDE, 3), np.uint8)
        cv2.circle(image, points[9].astype(int).tolist(), 3, (255, 255, 255), -1)
        cv2.imwrite(str(directory / "scenes" / f"{index}.png"), image)
        person = {
            "keypoints": np.column_stack([points, np.full(17, 2)]).tolist(),
            "box": [*points.min(axis=0), *points.max(axis=0)],
        }
        split = "check" if index == 0 else "train"
        rows.append({"file": f"{index}.png", "split": split, "people": [person]})
    (directory / "scenes" / "labels.json").write_text(json.dumps(rows))
    for index in range(4):
        cv2.imwrite(str(directory / "backgrounds" / f"{index}.jpg"), image[:64, :64] * 0)
    return directory


@pytest.fixture
def training_set(data_directory):
    torch = pytest.importorskip("torch")
    from puppet_pose.training.networks.annotations import collect_annotations
    from puppet_pose.training.networks.image_store import ImageStore
    from puppet_pose.training.networks.sources import read_sources
    from puppet_pose.training.networks.training_set import TrainingSet

    torch.manual_seed(0)
    sources = read_sources(data_directory)
    return TrainingSet(sources, ImageStore(sources), collect_annotations(sources))
