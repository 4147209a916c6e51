import json
import shutil

import pytest

from puppet_pose.errors import InputError
from puppet_pose.training.networks.sources import is_held_out, read_sources


def edit_scene_labels(data_directory, edit_row):
    path = data_directory / "scenes" / "labels.json"
    rows = json.loads(path.read_text())
    edit_row(rows[1])
    path.write_text(json.dumps(rows))


def test_check_rows_and_checking_backgrounds_are_not_read(data_directory):
    names = {(source.set_name, source.name) for source in read_sources(data_directory)}

    assert names == {("scenes", f"{index}.png") for index in range(1, 20)} | {
        ("backgrounds", f"{index}.jpg") for index in (1, 2, 3)
    }


def test_one_group_in_ten_is_held_out():
    assert sum(is_held_out(f"{index}.jpg") for index in range(2000)) == pytest.approx(200, abs=40)


def test_box_without_keypoints_becomes_ignore_box(data_directory):
    def add_boxes(row):
        boxes = (row["people"][0]["box"], [0, 0, 9, 9])
        row["boxes"] = [{"kind": "person", "box": box} for box in boxes]

    edit_scene_labels(data_directory, add_boxes)

    assert read_sources(data_directory)[0].ignore_boxes.tolist() == [[0, 0, 9, 9]]


def test_people_replace_missing_scenes_without_images_of_check_heads(data_directory, front_view):
    for name in ("people", "heads"):
        (data_directory / name).mkdir()
    keypoints = [[x, y, 2] for x, y in front_view]
    rows = [
        {"file": name, "coco_image": name, "keypoints": keypoints} for name in ("1.png", "2.png")
    ]
    for row in rows:
        shutil.copy(data_directory / "scenes" / row["file"], data_directory / "people")
    (data_directory / "people" / "labels.json").write_text(json.dumps(rows))
    (data_directory / "heads" / "labels.csv").write_text("coco_image,split\n1.png,check\n")

    assert read_sources(data_directory, ["people"]) == []
    shutil.rmtree(data_directory / "scenes")
    assert [source.name for source in read_sources(data_directory, ["people"])] == ["2.png"]


@pytest.mark.parametrize(
    ("edit_row", "message"),
    [
        pytest.param(lambda row: row.pop("split"), "scenes .*'split'", id="missing_key"),
        pytest.param(lambda row: row["people"][0]["keypoints"].pop(), "scenes", id="16_keypoints"),
        pytest.param(lambda row: row.update(file="absent.png"), "absent.png", id="missing_image"),
    ],
)
def test_invalid_labels_raise_input_error(data_directory, edit_row, message):
    edit_scene_labels(data_directory, edit_row)

    with pytest.raises(InputError, match=message):
        read_sources(data_directory)
