from dataclasses import replace

import numpy as np
import pytest

from puppet_pose.workcell.capsules import Capsules, transform_points
from puppet_pose.workcell.simulation.sensor import CameraSpec, SimulatedSensor
from puppet_pose.workcell.simulation.solids import FLOOR_Z, Box, Room, Solid, Surface

RED = (0, 0, 240)
CAPSULES = Capsules.from_rows(
    [
        ("slanted", np.array([1.0, -1, 0]), np.array([2.0, 0.5, 1]), 0.2),
        ("sphere", np.array([2.0, 1, 0.5]), np.array([2.0, 1, 0.5]), 0.3),
        ("along_view", np.array([4.0, 0, 1.9]), np.array([3.0, 0, 1.57]), 0.05),
    ]
)
SOLID = Solid(CAPSULES, np.array([RED] * 3, float))


def create_sensor(**changes):
    return SimulatedSensor(CameraSpec(**changes), Room(), np.random.default_rng(0))


def back_project(sensor, depth):
    rows, columns = np.indices(depth.shape)
    pixels = np.dstack([columns, rows, np.ones_like(rows)])
    rays = pixels @ np.linalg.inv(sensor.geometry.camera.matrix).T
    return transform_points(rays * depth[..., None], sensor.geometry.cell_from_camera)


@pytest.mark.parametrize(
    "mounting",
    [
        pytest.param({}, id="level"),
        pytest.param({"roll": 90}, id="sideways"),
        pytest.param({"position": (0, 0, 5), "pitch": 90}, id="overhead"),
    ],
)
def test_depth_of_capsules_lies_on_their_surface_and_has_no_gaps(mounting):
    sensor = create_sensor(**mounting)
    empty = sensor.capture_images([], []).true_depth

    depth = sensor.capture_images([], [SOLID]).true_depth

    is_changed = depth != empty
    distances = CAPSULES.compute_distances(back_project(sensor, depth)[is_changed]).min(axis=0)
    assert is_changed.sum() > 200
    assert abs(distances).max() < 1e-3
    for fraction in np.linspace(0.1, 1, 40):
        points_on_empty_rays = back_project(sensor, fraction * depth)[~is_changed]
        assert CAPSULES.compute_distances(points_on_empty_rays).min() > -1e-3


def test_box_hides_solid_until_it_is_removed():
    sensor = create_sensor()
    wall = Box((4.3, -3, FLOOR_Z), (4.4, 3, 3))

    hidden = sensor.capture_images([wall], [SOLID])
    visible = sensor.capture_images([], [SOLID])

    assert back_project(sensor, hidden.true_depth)[..., 0] == pytest.approx(4.4, abs=1e-3)
    assert hidden.color[..., 0].min() > 20 > visible.color[..., 0].min()


def test_absorbing_surface_has_no_depth_and_printed_surface_has_background_depth():
    sensor = create_sensor()
    empty = sensor.capture_images([], [])
    is_solid = sensor.capture_images([], [SOLID]).true_depth != empty.true_depth

    absorbing = sensor.capture_images([], [replace(SOLID, surface=Surface.ABSORBING)])
    printed = sensor.capture_images([], [replace(SOLID, surface=Surface.PRINTED)])

    assert not absorbing.depth[is_solid].any()
    assert np.array_equal(printed.true_depth, empty.true_depth)
    assert printed.color[is_solid][:, 0].max() < 10


def test_depth_noise_grows_with_squared_depth_and_edges_drop_out():
    sensor = create_sensor(depth_noise=0.002, dropout_rate=0, size=(320, 240))

    empty, capture = sensor.capture_images([], []), sensor.capture_images([], [SOLID])

    errors = (empty.depth / 1000 - empty.true_depth) / empty.true_depth**2
    assert errors[empty.depth > 0].std() == pytest.approx(0.002, rel=0.05)
    assert (capture.depth == 0).sum() > (empty.depth == 0).sum() + 200
