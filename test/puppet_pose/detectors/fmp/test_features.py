import numpy as np
import pytest

from puppet_pose.detectors.fmp.features import (
    MIRRORED_CHANNELS,
    compute_crop_features,
    find_padding,
)
from puppet_pose.detectors.fmp.framing import FRAMINGS
from puppet_pose.image.hog import DIRECTION_COUNT, compute_gradient_histograms, compute_hog
from puppet_pose.models.loader import load_model

NONE_IGNORED = np.zeros((30, 30), bool)


@pytest.mark.parametrize(
    ("slope", "votes"), [((3, 0), {0: 6}), ((-3, 0), {9: 6}), ((0, 3), {4: 3, 5: 3})]
)
def test_ramp_in_one_channel_votes_for_its_direction(slope, votes):
    y, x = np.mgrid[:30, :30]
    image = np.zeros((30, 30, 3), np.uint8)
    image[..., 1] = 100 + slope[0] * x + slope[1] * y
    expected = [votes.get(direction, 0) for direction in range(DIRECTION_COUNT)]
    np.testing.assert_allclose(
        compute_gradient_histograms(image, NONE_IGNORED)[3, 3], expected, atol=0.01
    )


def test_hog_is_invariant_to_contrast():
    image = np.random.default_rng(0).integers(0, 128, (30, 30, 3), np.uint8)
    np.testing.assert_allclose(
        compute_hog(image, NONE_IGNORED), compute_hog(2 * image, NONE_IGNORED), atol=0.01
    )


def test_only_black_connected_to_border_is_padding():
    image = np.full((30, 30, 3), 90, np.uint8)
    image[25:] = image[5:10, 5:10] = 0
    is_padding = find_padding(image)
    assert is_padding[25:].all()
    assert not is_padding[:22].any()
    assert not compute_gradient_histograms(image, is_padding)[3:].any()


def test_mirrored_crop_has_mirrored_features():
    framing, skin_table = FRAMINGS["upper"], load_model("fmp_trunk")["skin"]
    crop = np.random.default_rng(0).integers(1, 256, (framing.height, framing.width, 3), np.uint8)
    mirrored = compute_crop_features(crop[:, ::-1].copy(), skin_table, framing)[:, ::-1][
        ..., MIRRORED_CHANNELS
    ]
    np.testing.assert_allclose(
        mirrored, compute_crop_features(crop, skin_table, framing), atol=1e-3
    )
