import numpy as np
import pytest

from puppet_pose.calibration import Calibration, create_camera
from puppet_pose.errors import InputError
from puppet_pose.input_settings import InputSettings

SIZE = (640, 480)
MATRIX = (500, 0, 320, 0, 500, 240, 0, 0, 1)
COEFFICIENTS = (0.1, -0.03, 0.002, -0.001)


def create_calibration(**changes):
    return Calibration(**{"matrix": MATRIX, "size": SIZE} | changes)


@pytest.mark.parametrize(
    ("model", "padding", "is_fisheye", "expected_count"),
    [
        ("plumb_bob", (), False, 4),
        ("Plumb Bob", (0.5,), False, 5),
        ("plumb_bob", (0.5, 0, 0, 0.5), False, 8),
        ("RATIONAL_POLYNOMIAL", (0.5,) * 4 + (0,) * 6, False, 8),
        ("Inverse Brown Conrady", (0,), False, 5),
        ("radtan", (0, 0), False, 5),
        ("", (0,), False, 5),
        ("equidistant", (0,), True, 4),
        ("Fisheye", (), True, 4),
        ("Kannala Brandt4", (0,) * 4, True, 4),
    ],
)
def test_model_aliases_and_padded_coefficients_are_accepted(
    model, padding, is_fisheye, expected_count
):
    calibration = create_calibration(distortion=COEFFICIENTS + padding, distortion_model=model)

    camera = create_camera(calibration, SIZE)

    assert camera.fisheye == is_fisheye
    assert tuple(camera.distortion) == (COEFFICIENTS + padding)[:expected_count]


@pytest.mark.parametrize(
    ("changes", "expected_error"),
    [
        ({"distortion_model": "double_sphere"}, "'double_sphere' is not supported"),
        ({"distortion": COEFFICIENTS}, "fit two models"),
        ({"distortion": (*COEFFICIENTS, 0.1), "distortion_model": "equidistant"}, "must be 4"),
        ({"distortion": (0.1, 0.2, 0.3), "distortion_model": "plumb_bob"}, "distortion must be"),
        ({"matrix": (0,) * 9}, "not calibrated"),
        ({"matrix": (277, 0, 160, 0, 277, 120, 0, 0, 1)}, r"principal point at \(160, 120\)"),
        ({"matrix": (750, 0, 213, 0, 750, 160, 0, 0, 1)}, "principal point"),
        ({"matrix": (3150, 0, 1920, 0, 3150, 1440, 0, 0, 1), "size": (0, 0)}, "principal point"),
        ({"matrix": (3.6, 0, 320, 0, 3.6, 240, 0, 0, 1)}, "must be in pixels"),
        ({"matrix": (438.783367, 0, 305.593336, 0, 437.302876, 243.738352, 0, 0, 1)}, "usb_cam"),
        ({"size": (640, 400)}, "for 640x400 images, not 640x480"),
    ],
)
def test_unusable_calibration_raises_input_error(changes, expected_error):
    with pytest.raises(InputError, match=expected_error):
        create_camera(create_calibration(**changes), SIZE)


def test_cropped_image_is_accepted_with_roi_or_larger_offset_limit():
    with_roi = create_camera(create_calibration(roi=(300, 0, 340, 480)), (340, 480))
    cropped = create_calibration(matrix=(500, 0, 20, 0, 500, 240, 0, 0, 1), size=(340, 480))
    with_limit = create_camera(cropped, (340, 480), InputSettings(max_principal_point_offset=1))

    np.testing.assert_array_equal(with_roi.matrix, with_limit.matrix)


@pytest.mark.parametrize(
    ("rectified", "topic", "expected_focal_length"),
    [
        ("auto", "/camera/image_raw", 500),
        ("auto", "/rectangle/image", 500),
        ("auto", "/camera/image_rect_color", 400),
        ("auto", "/zed/rgb/color/rect/image", 400),
        (True, "/camera/image", 400),
        (False, "/camera/image_rect", 500),
    ],
)
def test_rectified_images_use_projection_matrix(rectified, topic, expected_focal_length):
    projection = (400, 0, 300, 0, 0, 400, 200, 0, 0, 0, 1, 0)
    calibration = create_calibration(distortion=(*COEFFICIENTS, 0), projection=projection)

    camera = create_camera(calibration, SIZE, InputSettings(rectified=rectified), topic)

    assert camera.matrix[0, 0] == expected_focal_length
    assert camera.distortion.any() == (expected_focal_length == 500)


@pytest.mark.parametrize("topic", ["/right/image_rect", "/right/image_raw"])
def test_tx_gives_the_stereo_baseline_at_any_image_scale(topic):
    calibration = create_calibration(projection=(500, 0, 320, -60, 0, 500, 240, 0, 0, 0, 1, 0))

    assert create_camera(calibration, (320, 240), image_topic=topic).origin == pytest.approx(
        [0.12, 0, 0]
    )
