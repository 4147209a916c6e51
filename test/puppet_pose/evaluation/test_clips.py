import json
import weakref

import cv2
import numpy as np
import pytest

from puppet_pose import KEYPOINT_NAMES, InputError
from puppet_pose.evaluation import variations
from puppet_pose.evaluation.clips import load_clip, load_clips
from puppet_pose.skeleton import Joint

FRAME_COUNT = 6
KEYPOINTS = np.arange(FRAME_COUNT * 30.0).reshape(FRAME_COUNT, 15, 2) / 4
DOCUMENT = {"fps": 10, "joints": KEYPOINT_NAMES, "frames": KEYPOINTS.tolist(), "viewpoint": "E"}


@pytest.fixture
def label_path(tmp_path):
    """A clip whose images have their frame index as the gray level."""
    (tmp_path / "clip").mkdir()
    for index in range(FRAME_COUNT):
        cv2.imwrite(str(tmp_path / "clip" / f"{index}.png"), np.full((48, 64, 3), index, np.uint8))
    (tmp_path / "clip.json").write_text(json.dumps(DOCUMENT))
    return tmp_path / "clip.json"


def get_gray_levels(images):
    return [int(image[0, 0, 0]) for image in images]


def replace_joint_name(old_name, new_name):
    return [new_name if name == old_name else name for name in KEYPOINT_NAMES]


@pytest.mark.parametrize(
    "format_name",
    [
        pytest.param(str.upper, id="upper_case"),
        pytest.param(lambda name: f" {name.replace('_', ' ').title()} ", id="words"),
        pytest.param(lambda name: name.title().replace("_", ""), id="camel_case"),
        pytest.param(lambda name: name.replace("_", "-"), id="hyphens"),
    ],
)
def test_keys_and_joint_names_are_read_in_any_case(label_path, format_name):
    document = DOCUMENT | {"joints": list(map(format_name, KEYPOINT_NAMES)), "viewpoint": " e"}
    text = json.dumps({format_name(key): value for key, value in document.items()})
    label_path.write_text(text, encoding="utf-16")

    (clip,) = load_clips(label_path.rename(label_path.with_suffix(".JSON")).parent)

    np.testing.assert_array_equal(clip.labels, KEYPOINTS)
    assert (clip.fps, clip.viewpoint) == (10, "E")


def test_other_joints_are_ignored_and_null_is_unlabelled(label_path):
    frames = KEYPOINTS.tolist()
    frames[1][Joint.LEFT_WRIST] = None
    changes = {"joints": replace_joint_name("face", "left_eye"), "frames": frames}
    label_path.write_text(json.dumps(DOCUMENT | changes))

    is_in_image = load_clip(label_path).is_in_image

    assert np.flatnonzero(~is_in_image[1]).tolist() == [Joint.FACE, Joint.LEFT_WRIST]


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        (
            {"joints": replace_joint_name("left_wrist", "left_wirst")},
            "nearest name is 'left_wrist'",
        ),
        ({"joints": replace_joint_name("face", "Neck")}, "'neck' is given twice"),
        ({"joints": replace_joint_name("left_hip", "pelvis")}, "lacks left_hip"),
        ({"joints": KEYPOINT_NAMES[1:]}, "frame 0 must have one .* each of the 14 joints"),
        ({"frames": (KEYPOINTS + np.inf).tolist()}, "infinite"),
        ({"frames": KEYPOINTS[:1].tolist()}, "no frame after frame 0"),
        ({"FPS": 30}, "'FPS' is given twice"),
        ({"viewpoint": "side"}, "compass point .* not 'side'"),
        ({"fps": None}, "has no 'fps'"),
        ({"fps": "29,97"}, "fps .* not '29,97'"),
    ],
)
def test_invalid_labels_raise_error_that_names_cause(label_path, changes, expected_message):
    label_path.write_text(json.dumps(DOCUMENT | changes))

    with pytest.raises(InputError, match=expected_message):
        load_clip(label_path)


def test_damaged_frame_raises_error_instead_of_shifting_labels(label_path):
    (label_path.with_suffix("") / "2.png").write_bytes(b"not an image")

    with pytest.raises(InputError, match="damaged frame at index 2"):
        list(load_clip(label_path).read_images())


def test_frames_after_last_label_are_not_read(label_path):
    label_path.write_text(json.dumps(DOCUMENT | {"frames": KEYPOINTS[:3].tolist()}))
    (label_path.with_suffix("") / "3.png").write_bytes(b"not an image")

    assert get_gray_levels(load_clip(label_path).read_images()) == [0, 1, 2]


def test_loop_repeats_frames_without_keeping_them_in_memory(label_path):
    clip, references, gray_levels = load_clip(label_path), [], []

    for image in variations.loop_clip(clip, clip.read_images(), frame_count=13)[1]:
        references.append(weakref.ref(image))
        gray_levels += get_gray_levels([image])
        assert sum(reference() is not None for reference in references) <= 2

    assert gray_levels == [0, 1, 2, 3, 4, 5, 4, 3, 2, 1, 0, 1, 2]
