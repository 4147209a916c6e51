import numpy as np
import pytest

from puppet_pose.image.window import Window

RAMP = np.dstack(np.meshgrid(np.arange(400), np.arange(300))).astype(np.float32)
"""Each pixel holds its own x and y."""


def test_a_window_rotated_by_90_degrees_converts_points_both_ways():
    window = Window(100, 50, pixel_size=2, width=11, height=21, angle=np.pi / 2)
    inside, outside = np.array([[5.0, 10], [6, 10], [5, 11]]), [[100, 50], [100, 52], [98, 50]]
    np.testing.assert_allclose(window.to_image(inside), outside)
    np.testing.assert_allclose(window.from_image(np.array(outside)), inside)


@pytest.mark.parametrize("pixel_size", [0.5, 1.5, 3.7])
@pytest.mark.parametrize("angle", [0, 0.4])
def test_sampling_a_cropped_window_returns_the_image_values(pixel_size, angle):
    window = Window(200.3, 150.8, pixel_size, 40, 30, angle)
    points = np.array([200 + 150j, 203.5 + 147j])
    samples = window.sample_map(window.crop_image(RAMP), points)
    np.testing.assert_allclose(samples, [[200, 150], [203.5, 147]], atol=0.3)


def test_a_full_image_window_is_reduced_but_never_enlarged():
    assert Window.from_image_size(1920, 1080, max_side=480) == Window(959.5, 539.5, 4, 480, 270)
    assert Window.from_image_size(320, 240, max_side=480).pixel_size == 1
