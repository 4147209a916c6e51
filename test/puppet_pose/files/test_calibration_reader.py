import json

import cv2
import numpy as np
import pytest

from puppet_pose.calibration import create_camera
from puppet_pose.errors import InputError
from puppet_pose.files.calibration_reader import read_calibration

MATRIX = np.array([[500.0, 0, 320], [0, 501, 240], [0, 0, 1]])
DISTORTION = [-0.1, 0.02, 0.001, -0.002]
ROS_YAML = """\
image_width: 640
image_height: 480
distortion_model: plumb_bob
camera_matrix: {rows: 3, cols: 3, data: [5e2, 0., 320., 0., 501., 240., 0., 0., 1.]}
distortion_coefficients: {rows: 1, cols: 5, data: [-0.1, 0.02, 0.001, -0.002, 0]}
"""
OST = """\
# oST version 5.0 parameters

[image]

width
640

height
480

[narrow_stereo]

camera matrix
500.000000 0.000000 320.000000
0.000000 501.000000 240.000000
0.000000 0.000000 1.000000

distortion
-0.100000 0.020000 0.001000 -0.002000 0.000000

rectification
1 0 0
0 1 0
0 0 1

projection
490 0 320 0
0 490 240 0
0 0 1 0
"""
KALIBR = """\
cam0:
  camera_model: pinhole
  intrinsics: [500, 501, 320, 240]
  distortion_model: radtan
  distortion_coeffs: [-0.1, 0.02, 0.001, -0.002]
  resolution: [640, 480]
  rostopic: /left/image_raw
"""
KALIBR_CHAIN = KALIBR + KALIBR.replace("cam0", "cam1").replace("left", "right").replace(
    "500", "600"
)
TOPIC_ECHO = f"""\
header: {{frame_id: camera}}
height: 480
width: 640
distortion_model: plumb_bob
d: {[*DISTORTION, 0]}
k: {MATRIX.ravel().tolist()}
binning_x: 0
roi: {{x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: false}}
---
"""


def format_file_storage(suffix):
    storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("cameraMatrix", MATRIX)
    storage.write("distCoeffs", np.array([[*DISTORTION, 0]]).T)
    return storage.releaseAndGetString()


@pytest.mark.parametrize(
    ("content", "suffix", "is_fisheye"),
    [
        (ROS_YAML, ".yaml", False),
        (ROS_YAML.upper().encode("utf-16"), ".yaml", False),
        (ROS_YAML.replace("distortion_model: plumb_bob", "camera_model: fisheye"), ".yaml", True),
        (ROS_YAML.replace("distortion_model: plumb_bob", "fisheye_model: 1"), ".yaml", True),
        (TOPIC_ECHO, ".txt", False),
        (OST, ".txt", False),
        (OST.replace("\n", "\r").replace(" ", "\xa0"), ".txt", False),
        (OST.replace("\n", "\r\n"), ".ini", False),
        (OST.replace("-0.002000 0.000000", "-0.002000"), ".txt", True),
        (KALIBR, ".yaml", False),
        (KALIBR.replace("radtan", "equidistant"), ".yaml", True),
        ("%YAML:1.0\n" + format_file_storage(".yml").partition("\n")[2], ".yml", False),
        *((format_file_storage(suffix), suffix, False) for suffix in (".yml", ".xml", ".json")),
        (json.dumps({"mtx": MATRIX.tolist(), "dist": [[*DISTORTION, 0]]}), ".json", False),
    ],
    ids=lambda value: value if value in (".yaml", ".yml", ".txt", ".ini", ".xml", ".json") else "",
)
def test_every_format_gives_the_same_camera(write_file, content, suffix, is_fisheye):
    camera = create_camera(read_calibration(write_file(content, suffix)), (640, 480))

    np.testing.assert_array_equal(camera.matrix, MATRIX)
    assert (camera.distortion[:4].tolist(), camera.fisheye) == (DISTORTION, is_fisheye)


def test_image_topic_chooses_the_camera_of_a_kalibr_chain(write_file):
    assert (
        read_calibration(write_file(KALIBR_CHAIN), "/right/image_raw/compressed").matrix[0] == 600
    )


@pytest.mark.parametrize(
    ("content", "expected_error"),
    [
        ("neck: [1, 2]", "must hold camera_matrix"),
        (KALIBR_CHAIN, "cam0, cam1"),
        (KALIBR.replace("pinhole", "omni"), "'omni' is not supported"),
        (OST + OST, "stereo pair"),
        (OST.replace(".", ","), "must hold finite numbers"),
        (ROS_YAML.replace("-0.1, 0.02, 0.001, -0.002", "-0,1, 0,02, 0,001, 0"), "not a comma"),
        (ROS_YAML.replace("501.", "501,5"), "9 numbers, not 10"),
        (ROS_YAML.replace("image_height: 480", ""), "must both be given"),
        (ROS_YAML + "K: [1, 0, 0, 0, 1, 0, 0, 0, 1]", "same field twice"),
    ],
    ids=lambda value: value[-20:],
)
def test_bad_calibration_error_names_the_file_and_the_cause(write_file, content, expected_error):
    with pytest.raises(InputError, match=rf"input\.yaml: .*{expected_error}"):
        read_calibration(write_file(content))
