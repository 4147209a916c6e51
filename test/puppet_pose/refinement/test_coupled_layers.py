import copy

import numpy as np
import pytest

from puppet_pose import Config
from puppet_pose.image.frame import Frame
from puppet_pose.image.window import Window
from puppet_pose.motion.flow import Flow
from puppet_pose.puppet.topology import get_topology
from puppet_pose.refinement.coupled_layers import CoupledLayers
from puppet_pose.refinement.cues.measurements import JointMeasurements
from puppet_pose.refinement.cues.person_crop import PersonCrop
from puppet_pose.tracker_parameters import TrackerParameters

CONFIG_WITHOUT_IMAGE_CUES = Config(contour_weight=0, colour_weight=0)


def measure_wrist_error(synthetic_image, body, config):
    """Displace an uncertain wrist by 40 pixels, and return its error after two refinements."""
    frame = Frame(synthetic_image)
    variance = np.where(np.arange(9) == 5, 0.15**2, 1e-4)
    layers = CoupledLayers(frame, body, variance, 130, get_topology(9).z_order, TrackerParameters())
    layers.bodies[:, 5] = body[5] - 40
    for _ in range(2):
        layers.refine_bodies(PersonCrop.from_keypoints(frame, body, 130), None, 0, config)
    assert len(layers.bodies) == 8
    return abs(layers.best_body[5] - body[5])


def test_image_cues_correct_displaced_wrist_without_detection(synthetic_image, body):
    assert measure_wrist_error(synthetic_image, body, Config()) < 15
    assert measure_wrist_error(synthetic_image, body, CONFIG_WITHOUT_IMAGE_CUES) > 30


def make_layers(synthetic_image, body, variance):
    z_order = get_topology(9).z_order
    return CoupledLayers(Frame(synthetic_image), body, variance, 130, z_order, TrackerParameters())


def test_swap_left_right_permutes_every_per_joint_array(synthetic_image, body):
    layers = make_layers(synthetic_image, body, np.linspace(0.01, 0.02, 9))
    layers.update_masked_joints(np.arange(9) == 5, 0.1)
    vectors = np.random.default_rng(0).normal(size=(60, 60, 2)).astype(np.float32)
    flow = Flow(Window(150, 150, 5, 60, 60), vectors, since=0, until=0.1)
    layers.propagate_bodies(Frame(synthetic_image), flow, 0.1, layers.topology.z_order)
    swapped = copy.deepcopy(layers)

    swapped.swap_left_right()

    assert swapped.topology is layers.topology
    mirrored = layers.topology.mirrored_joints
    for before, after in (layers, swapped), (layers.joint_filter, swapped.joint_filter):
        for name, values in vars(before).items():
            if np.shape(values)[-1:] == (9,):
                np.testing.assert_array_equal(vars(after)[name], values[..., mirrored], name)


def test_joint_that_leaves_mask_releases_its_variance_once(synthetic_image, body):
    layers = make_layers(synthetic_image, body, np.full(9, 0.001))
    is_masked, is_unmasked = np.arange(9) == 5, np.zeros(9, bool)

    released = [layers.update_masked_joints(m, 0.2) for m in (is_masked, is_unmasked, is_unmasked)]

    assert np.argwhere(released).tolist() == [[1, 5]]
    assert released[1][5] > 0.02


@pytest.mark.parametrize(("wrist_offset", "expects_local_layer"), [(1, False), (60, True)])
def test_local_layer_runs_only_if_detection_contradicts_puppet(
    synthetic_image, body, wrist_offset, expects_local_layer
):
    layers = make_layers(synthetic_image, body, np.full(9, 0.001))
    peaks = (body + wrist_offset * (np.arange(9) == 5))[:, None]
    measurements = JointMeasurements(peaks, np.full((9, 1), 0.9), 1, 130, np.zeros((9, 1), bool))

    layers.refine_bodies(
        PersonCrop.from_keypoints(Frame(synthetic_image), body, 130), measurements, 0, Config()
    )

    assert (layers.scored_candidates is not None) == expects_local_layer
