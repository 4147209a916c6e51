import json

import cv2
import numpy as np
import pytest

from puppet_pose.errors import InputError
from puppet_pose.skeleton import Joint
from puppet_pose.training import datasets


def write_set(directory, **row):
    directory.mkdir()
    cv2.imwrite(str(directory / "a.png"), np.full((8, 8, 3), (255, 0, 0), np.uint8))
    (directory / "labels.json").write_text(json.dumps([{"file": "a.png", **row}]))


def test_read_people_converts_coco_order(tmp_path):
    rows = [[row, 0, {9: 1, 16: 0}.get(row, 2)] for row in range(17)]
    write_set(tmp_path / "people", keypoints=rows, coco_image="7.jpg")
    (sample,) = datasets.read_people(tmp_path)
    assert sample.image[0, 0].tolist() == [0, 0, 255]
    assert sample.keypoints[1:9, 0].tolist() == [2, 5.5, 6, 8, 10, 5, 7, 9]
    assert np.isnan(sample.keypoints[Joint.RIGHT_ANKLE]).all()
    assert np.flatnonzero(~sample.visible).tolist() == [Joint.LEFT_WRIST, Joint.RIGHT_ANKLE]


def test_read_lsp_converts_lsp_order(tmp_path):
    write_set(tmp_path / "lsp", keypoints=[[row, 0, 1] for row in range(14)])
    (sample,) = datasets.read_lsp(tmp_path)
    assert sample.keypoints[1:, 0].tolist() == [12.5, 8.5, 8, 7, 6, 9, 10, 11, 2, 1, 0, 3, 4, 5]


def test_background_numbers_divisible_by_four_are_for_checking(tmp_path):
    (tmp_path / "backgrounds").mkdir()
    for number in range(6):
        cv2.imwrite(
            str(tmp_path / "backgrounds" / f"{number}.jpg"), np.zeros((number + 2, 8), np.uint8)
        )
    assert [len(image) - 2 for image in datasets.read_backgrounds(tmp_path)] == [1, 2, 3, 5]
    assert [len(image) - 2 for image in datasets.read_backgrounds(tmp_path, checking=True)] == [
        0,
        4,
    ]


def test_clips_of_one_video_are_in_one_split(tmp_path):
    directory = tmp_path / "clips" / "tune"
    directory.mkdir(parents=True)
    for video in range(30):
        for action in ("wave", "brush_hair"):
            source = f"film_{video}_{action}_u_nm_np1_fr_med_0"
            (directory / f"{action}_{video}.json").write_text(json.dumps({"source": source}))
    held_out_videos, training_videos = (
        {path.stem.split("_")[-1] for path in datasets.tune_clips(tmp_path, held_out=held_out)}
        for held_out in (True, False)
    )
    assert 0 < len(held_out_videos) < len(training_videos)
    assert len(held_out_videos) + len(training_videos) == 30


@pytest.mark.parametrize(
    "read", [datasets.read_people, datasets.read_lsp, datasets.read_backgrounds]
)
def test_missing_set_raises_error_with_its_name(tmp_path, read):
    with pytest.raises(InputError, match=read.__name__.removeprefix("read_")):
        read(tmp_path)
