import json

import numpy as np
import pytest

from puppet_pose.errors import InputError
from puppet_pose.files.keypoints_reader import read_keypoints
from puppet_pose.skeleton import KEYPOINT_NAMES

POINTS = {name: [10 * row + 0.5, 10 + row] for row, name in enumerate(KEYPOINT_NAMES[:9])}
YAML = "".join(f"{name}: {point}\n" for name, point in POINTS.items())


@pytest.mark.parametrize(
    ("content", "suffix"),
    [
        (YAML, ".yaml"),
        (YAML.upper().replace("_", " "), ".yml"),
        ("".join(reversed(YAML.splitlines(keepends=True))), ".yaml"),
        (YAML.replace("\n", "\r\n").encode("utf-8-sig"), ".yaml"),
        (YAML.encode("utf-16"), ".yaml"),
        (YAML.replace(", ", ", 0"), ".yaml"),
        (YAML.replace("[", "(").replace("]", ")"), ".txt"),
        (YAML.replace("[", "{Y: ").replace(", ", ", x: ").replace("]", "}"), ".swapped"),
        (json.dumps(POINTS, indent="\t").encode("utf-8-sig"), ".JSON"),
        (json.dumps({name: list(map(str, point)) for name, point in POINTS.items()}), ".json"),
        (json.dumps(list(POINTS.values())), ".json"),
        (json.dumps({"keypoints": POINTS}), ".json"),
    ],
)
def test_every_spelling_gives_the_same_keypoints(write_file, content, suffix):
    expected = np.array(list(POINTS.values()))[:, :: -1 if suffix == ".swapped" else 1]
    np.testing.assert_array_equal(read_keypoints(write_file(content, suffix)), expected)


@pytest.mark.parametrize("null_value", ["", "null", "~", "[.nan, .nan]", "[null, null]", "hidden"])
def test_hidden_keypoint_is_nan(write_file, null_value):
    keypoints = read_keypoints(write_file(YAML.replace("[80.5, 18]", null_value)))
    assert np.isnan(keypoints).all(axis=1).tolist() == [False] * 8 + [True]


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        ("", "it is empty"),
        ("words", "keypoints by name"),
        (YAML.replace("left_wrist", "left_rist"), "the nearest is 'left_wrist'"),
        (YAML + "neck: [1, 2]", "neck is given twice"),
        (YAML + "Neck: [1, 2]", "neck is given twice"),
        (YAML + "left_hip: [1, 2]", "lacks right_hip"),
        (YAML.partition("\n")[2], "lacks belly; write null"),
        (YAML.replace("80.5", "80,5"), "left_wrist must be two finite numbers"),
        (YAML.replace("80.5", "inf"), "left_wrist must be two finite numbers"),
        (YAML.replace("80.5", "null"), "left_wrist must be two finite numbers"),
        (YAML.replace("12]", "12"), "line 4"),
        ("[[1, 2]]", "9 or 15"),
        (b"\xff\xd8\xff\xe0", "not text"),
    ],
)
def test_bad_keypoints_error_names_the_file_and_the_cause(write_file, content, expected_error):
    with pytest.raises(InputError, match=rf"^.*input\.yaml: .*{expected_error}.*$"):
        read_keypoints(write_file(content))
