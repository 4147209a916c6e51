import numpy as np
import pytest

from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.refinement.cues.color import ColorModel, compute_histograms
from puppet_pose.refinement.cues.person_crop import PersonCrop

STRIPE_POINTS, WALL_POINTS = np.array([[5 + 20j] * 4]), np.array([[30 + 20j] * 4])
IS_VISIBLE, REGION = np.ones((1, 4), bool), np.array([0])


def make_striped_crop(stripe, wall):
    pixels = np.full((40, 40, 3), wall, np.uint8)
    pixels[:, :10] = stripe
    return PersonCrop(Frame(pixels, channels="rgb"), Window.from_image_size(40, 40, max_side=40))


@pytest.mark.parametrize(
    ("stripe", "wall"), [((200, 30, 30), (30, 30, 200)), ((10, 10, 10), (200, 200, 200))]
)
def test_part_is_separated_from_background_by_hue_or_lightness(stripe, wall):
    crop = make_striped_crop(stripe, wall)
    model = ColorModel(compute_histograms(crop, STRIPE_POINTS, IS_VISIBLE))
    # The whole part and 30% of the crop have this color. Smoothing changes the ratio slightly.
    np.testing.assert_allclose(
        model.compute_probabilities(crop, STRIPE_POINTS, REGION), 1 / 1.3, atol=0.05
    )
    np.testing.assert_allclose(model.compute_probabilities(crop, WALL_POINTS, REGION), 0, atol=0.01)


def test_similarity_follows_update_and_ignores_hidden_samples():
    crop = make_striped_crop((200, 30, 30), (30, 30, 200))
    red, blue = (
        compute_histograms(crop, points, IS_VISIBLE) for points in (STRIPE_POINTS, WALL_POINTS)
    )
    model = ColorModel(
        compute_histograms(
            crop, np.hstack([STRIPE_POINTS, WALL_POINTS]), np.hstack([IS_VISIBLE, ~IS_VISIBLE])
        )
    )
    assert model.compute_similarity(red, REGION) > 0.99
    assert model.compute_similarity(blue, REGION) < 0.01
    model.update_histograms(blue, rate=0.9)
    assert model.compute_similarity(blue, REGION) > 0.9
