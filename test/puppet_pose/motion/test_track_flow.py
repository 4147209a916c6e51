import copy

import cv2
import numpy as np
import pytest

from puppet_pose.image.frame import Frame
from puppet_pose.motion.flow import Flow, FlowEstimator, compute_flow_window
from puppet_pose.motion.track_flow import TrackFlowEstimator

ROWS, COLUMNS = np.indices((600, 600))


def make_texture(seed=0):
    noise = np.random.default_rng(seed).integers(60, 256, size=(40, 40), dtype=np.uint8)
    return cv2.resize(noise, (600, 600), interpolation=cv2.INTER_CUBIC)


def apply_bands(image, coordinates, phase):
    gains = 0.75 + 0.25 * np.sin(2 * np.pi * (coordinates / 200 + phase))
    return (image * gains).astype(np.uint8)


def estimate_flow(earlier, later, body, **arguments):
    estimator = TrackFlowEstimator(Frame(earlier), body, 130)
    return estimator.estimate_flow(Frame(later), since=0, until=0.1, **arguments)


def test_flow_is_in_image_pixels_and_none_without_motion(body):
    image = make_texture()
    assert estimate_flow(image, image, body) is None
    flow = estimate_flow(image, np.roll(image, (-3, 5), axis=(0, 1)), body)
    np.testing.assert_allclose(flow.sample_displacements(body), 5 - 3j, atol=1)
    assert flow.camera_shift == pytest.approx(5 - 3j, abs=1)
    assert flow.contains_points(body)
    assert not flow.contains_points(body + 300)


def test_estimator_accepts_changing_sizes_and_initial_shifts():
    texture = np.random.default_rng(0).integers(256, size=(200, 200), dtype=np.uint8)
    texture, estimator = cv2.GaussianBlur(texture, (0, 0), 1.5), FlowEstimator()
    for side, shift, initial_shift in [(48, 12, 12), (160, 2, 0), (56, 0, 0)]:
        earlier, later = texture[:side, 20 : 20 + side], texture[:side, 20 - shift :][:, :side]
        vectors = estimator.match_patches(earlier.copy(), later.copy(), initial_shift)
        np.testing.assert_allclose(np.median(vectors, axis=(0, 1)), [shift, 0], atol=0.3)


@pytest.mark.parametrize(
    "coordinates",
    [ROWS, COLUMNS, 4 * ROWS, (ROWS + COLUMNS) / 2, 0 * ROWS],
    ids=["rows", "columns", "narrow_rows", "diagonal", "whole_image"],
)
def test_moving_illumination_bands_cause_no_flow(body, coordinates):
    earlier, later = (apply_bands(make_texture(), coordinates, phase) for phase in (0, 2 / 3))
    window = compute_flow_window(np.c_[body.real, body.imag][None], np.array([130.0]))

    flow = FlowEstimator().estimate_flow(Frame(earlier), Frame(later), window, since=0, until=0.1)

    assert np.abs(flow.sample_displacements(body)).max() < 1


def test_moving_hand_is_measured_under_rolling_flicker(body):
    earlier, later = make_texture(), make_texture()
    hand = make_texture(seed=1)[:40, :40] // 3
    earlier[220:260, 70:110], later[220:260, 76:116] = hand, hand

    flow = estimate_flow(apply_bands(earlier, ROWS, 0), apply_bands(later, ROWS, 1 / 3), body)

    displacements = flow.sample_displacements(body)
    assert displacements[5] == pytest.approx(6, abs=2)
    assert np.abs(np.delete(displacements, 5)).max() < 1


def test_residual_of_external_flow_is_large_only_if_flow_is_wrong(body):
    earlier = make_texture()
    later = np.roll(earlier, 11, axis=1)
    window = estimate_flow(earlier, later, body).window
    residuals = []
    for shift in (11, -11):
        vectors = np.full((window.height, window.width, 2), (shift / window.pixel_size, 0), "f4")
        flow = estimate_flow(earlier, later, body, external_flow=Flow(window, vectors, 0, 0.1))
        residuals.append(flow.compute_residuals(body, flow.sample_displacements(body)).mean())
    assert residuals[0] < 0.1
    assert residuals[1] > 0.5


def test_deep_copy_computes_same_flow(body):
    estimator = TrackFlowEstimator(Frame(make_texture()), body, 130)
    later = Frame(np.roll(make_texture(), 5, axis=1))
    first, second = (
        item.estimate_flow(later, since=0, until=1)
        for item in [copy.deepcopy(estimator), estimator]
    )
    np.testing.assert_array_equal(first.vectors, second.vectors)
