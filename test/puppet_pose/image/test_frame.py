import numpy as np
import pytest

from puppet_pose import InputError
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window

FULL_WINDOW = Window.from_image_size(40, 20, max_side=40)


@pytest.mark.parametrize(
    ("pixel", "channels", "rgb"),
    [
        ([1, 2, 3], "bgr", [3, 2, 1]),
        ([1, 2, 3], "rgb", [1, 2, 3]),
        ([1, 2, 3, 4], "bgr", [3, 2, 1]),
        ([1, 2, 3, 4], "rgb", [1, 2, 3]),
        ([7], "bgr", [7, 7, 7]),
    ],
)
def test_every_layout_is_read_as_rgb(pixel, channels, rgb):
    image = np.tile(np.uint8(pixel), (20, 40, 1))
    assert Frame(image, channels=channels).crop_rgb(FULL_WINDOW)[5, 5].tolist() == rgb


def test_a_view_with_negative_strides_is_read_unchanged():
    image = np.random.default_rng(0).integers(256, size=(20, 40, 3), dtype=np.uint8)[::-1, :, ::-1]
    np.testing.assert_array_equal(Frame(image, channels="rgb").crop_rgb(FULL_WINDOW), image)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (None, "not NoneType"),
        (np.zeros((20, 20, 3)), "not float64"),
        (np.zeros((3, 20, 20), np.uint8), r"\(3, 20, 20\)"),
        (np.zeros(400, np.uint8), r"\(400,\)"),
        (np.zeros((0, 0, 3), np.uint8), "from 16 to 16384"),
        (np.zeros((16, 16385), np.uint8), "from 16 to 16384"),
    ],
)
def test_an_invalid_image_raises_input_error(image, message):
    with pytest.raises(InputError, match=message):
        Frame(image)


def test_a_mask_of_another_resolution_covers_the_same_pixels():
    frame = Frame(np.zeros((20, 40), np.uint8), mask=np.array([[False, True]]))
    points = np.array([[19.0, 5], [20, 5], [-3, 5]])
    assert frame.is_visible(points).tolist() == [True, False, False]
    assert frame.is_masked(points, within=2).tolist() == [True, True, False]
    assert frame.crop_rgb(FULL_WINDOW)[10, [18, 21], 0].tolist() == [0, 128]
