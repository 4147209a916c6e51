"""The geometric primitives, against direct computations."""

import numpy as np
import pytest

from puppet_pose.camera import Camera
from puppet_pose.workcell.camera_geometry import CameraGeometry, RayGrid
from puppet_pose.workcell.camera_mount import parse_camera_pose
from puppet_pose.workcell.capsules import Capsules, compute_capsule_distances
from puppet_pose.workcell.masks import open_mask
from puppet_pose.workcell.occupancy_grid import ALL_LEVELS, OccupancyGrid, grow_voxels
from puppet_pose.workcell.robot_volume import RobotHistory, RobotVolume

GRID = OccupancyGrid.from_bounds(np.array([[-2.0, -2, -1], [2, 2, 2]]), floor_height=-1.0)
CENTER = np.array([0.05, 0.05, 0.15])


def create_capsules(seed, count):
    random = np.random.default_rng(seed)
    return Capsules(("link",) * count, random.uniform(-1, 1, (count, 2, 3)), np.full(count, 0.1))


def test_grown_voxels_approximate_sphere():
    seeds = GRID.voxelize_points(CENTER[None])

    voxels = grow_voxels(seeds, np.full(GRID.shape, ALL_LEVELS), 0.8)

    offsets = GRID.get_voxel_centers(voxels) - CENTER
    directions = np.random.default_rng(0).normal(size=(3, 200))
    extents = (offsets @ directions).max(axis=0) / np.linalg.norm(directions, axis=0)
    assert extents.min() > 0.75 and extents.max() < 0.92


def test_grown_voxels_do_not_cross_free_space():
    passable = np.full(GRID.shape, ALL_LEVELS)
    passable[:, 82] = 0

    voxels = grow_voxels(GRID.voxelize_points(CENTER[None]), passable, 0.8)

    assert GRID.get_voxel_centers(voxels)[:, 1].max() == pytest.approx(0.15)


@pytest.mark.parametrize(("width", "is_kept"), [(3, False), (4, True)])
def test_opening_keeps_strip_only_if_body_fits(width, is_kept):
    mask = np.zeros((20, 20), bool)
    mask[:, 5 : 5 + width] = True

    assert (open_mask(mask, 4) == mask & is_kept).all()


@pytest.mark.parametrize("distortion", [[], [-0.2, 0.05, 0.001, 0.001, 0.0]])
def test_points_on_rays_project_to_their_own_samples(distortion):
    camera = Camera([[460, 0, 320], [0, 460, 240], [0, 0, 1]], distortion, origin=[0.05, 0, 0])
    geometry = CameraGeometry(camera, (640, 480), parse_camera_pose("3 1 2 0.2 0.5 3"))
    rays = RayGrid.from_geometry(geometry)
    indices = np.arange(0, rays.sample_count, 37)

    found, depths = rays.project_points(rays.compute_points(indices, np.full(len(indices), 4.0)))
    behind = rays.project_points(rays.compute_points(indices, np.full(len(indices), -4.0)))[0]

    assert (found == indices).all() and depths == pytest.approx(4.0, abs=1e-4)
    assert (behind == rays.sample_count).all()


def test_capsule_distances_match_dense_sampling():
    first, second = create_capsules(0, 6), create_capsules(1, 5)
    points = np.linspace(second.ends[:, 0], second.ends[:, 1], 500).reshape(-1, 3)

    expected = first.compute_distances(points).reshape(6, 500, 5).min(axis=1) - second.radii

    assert compute_capsule_distances(first, second) == pytest.approx(expected, abs=2e-3)


def test_robot_volume_underestimates_distance_by_at_most_2_cm():
    robot, segments = create_capsules(0, 4), create_capsules(1, 200)
    volume, ends = RobotVolume.from_capsules(robot), segments.ends + 2
    exact = compute_capsule_distances(robot, Capsules((), ends, np.zeros(200))).min(axis=0)

    errors = exact - volume.compute_distances(ends[:, 0], ends[:, 1])
    lower_bounds, upper_bounds = volume.bound_distances(ends[:, 0], ends[:, 1])

    assert errors.min() > -1e-4 and errors.max() < 0.02
    assert (lower_bounds <= exact).all() and (exact <= upper_bounds).all()


@pytest.mark.parametrize(("stamp", "expected_x"), [(0.025, 0.025), (0.13, 0.13), (5.0, 0.1)])
def test_robot_history_interpolates_and_extrapolates_briefly(stamp, expected_x):
    history = RobotHistory()
    for time in (0.0, 0.05, 0.1):
        history.add_state(time, Capsules.from_rows([("tool", (time, 0, 0), (time, 0, 1), 0.1)]))

    volume = history.compute_volume(stamp)

    assert volume.tool_tip == pytest.approx((expected_x, 0, 1))
    assert volume.velocities[0] == pytest.approx((1, 0, 0))
