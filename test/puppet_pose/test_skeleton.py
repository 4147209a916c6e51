import numpy as np

from puppet_pose import KEYPOINT_NAMES
from puppet_pose.skeleton import MIRRORED, convert_coco_keypoints, get_parts


def test_mirroring_exchanges_exactly_the_sides():
    for name, counterpart in zip(KEYPOINT_NAMES, MIRRORED, strict=True):
        other = name.replace("right", "left") if "right" in name else name.replace("left", "right")
        assert KEYPOINT_NAMES[counterpart] == other


def test_the_bodies_have_the_papers_six_and_ten_parts():
    assert [len(get_parts(count)) for count in (9, 15)] == [6, 10]


def test_coco_conversion_derives_belly_face_and_neck():
    coco = np.full((17, 2), np.nan)
    coco[[0, 3]] = [(10, 0), (20, 4)]
    coco[[5, 6, 10, 11, 12]] = [(30, 20), (10, 20), (1, 2), (28, 60), (12, 60)]
    keypoints = convert_coco_keypoints(coco)
    assert keypoints[[0, 1, 2, 3, 5]].tolist() == [[20, 50], [15, 2], [20, 20], [10, 20], [1, 2]]
