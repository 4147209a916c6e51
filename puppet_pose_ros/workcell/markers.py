"""The cell as RViz markers: its layout, the robot, the occupancy and the result."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Vector3
from scipy.spatial.transform import Rotation
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from puppet_pose.arrays import Flags, Points
from puppet_pose.workcell.capsules import Capsules
from puppet_pose.workcell.coverage import CellCoverage
from puppet_pose.workcell.masks import dilate_mask
from puppet_pose.workcell.occupancy_grid import VOXEL_SIZE
from puppet_pose.workcell.separation_monitor import SeparationMonitor
from puppet_pose.workcell.separation_result import SeparationResult
from puppet_pose.workcell.zones import ZoneAction
from puppet_pose_ros.subscribers.transform_lookup import quaternion_to_message
from puppet_pose_ros.workcell.messages import points_to_messages

type Color = tuple[float, float, float, float]

_MAX_CUBE_COUNT = 600
_ORANGE, _SILVER, _GRAY = (1.0, 0.45, 0.0, 1.0), (0.75, 0.75, 0.78, 1.0), (0.6, 0.6, 0.6, 1.0)
_RED, _AMBER, _GREEN = (1.0, 0.15, 0.1, 1.0), (1.0, 0.8, 0.0, 1.0), (0.2, 0.9, 0.3, 1.0)
_BLUE, _WHITE = (0.2, 0.4, 1.0, 0.6), (1.0, 1.0, 1.0, 1.0)
_PERSON_COLOR, _OCCUPANCY_COLOR = (0.4, 0.7, 1.0, 0.3), (1.0, 0.15, 0.1, 0.2)
_BOX_EDGES = [(a, b) for a, b in itertools.combinations(range(8), 2) if (a ^ b).bit_count() == 1]
_STATUS_HEIGHT = 1.6


class CellMarkers:
    """Creates the message for `cell_markers`."""

    def __init__(self, monitor: SeparationMonitor) -> None:
        self._monitor = monitor
        self._coverage: CellCoverage | None = None
        self._layout_markers = list(self._create_layout_markers())

    def create_message(self, header: Header, result: SeparationResult) -> MarkerArray:
        """Return markers that replace all earlier ones."""
        if self._monitor.coverage is not self._coverage:
            self._coverage = self._monitor.coverage
            self._layout_markers = list(self._create_layout_markers())
        markers = [*self._layout_markers, *self._create_state_markers(result)]
        for index, marker in enumerate(markers):
            marker.header, marker.id = header, index
        return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers])

    def _create_layout_markers(self) -> Iterator[Marker]:
        settings, coverage = self._monitor.settings, self._coverage
        yield _create_box("cell", settings.corners, _GRAY)
        floor_height = coverage.floor_height if coverage else settings.cell_min_z
        for zone in self._monitor.zones:
            is_wall = zone.action is ZoneAction.WALL
            outline = zone.points if is_wall else np.vstack([zone.points, zone.points[:1]])
            points = np.column_stack([outline, np.full(len(outline), floor_height)])
            color = _WHITE if is_wall else _GREEN
            yield _create_marker("zones", Marker.LINE_STRIP, (0.04, 0, 0), color, points)
        if coverage:
            boundary = coverage.unwatched & dilate_mask(~coverage.unwatched) & ~coverage.walls
            yield from _create_floor_tiles("hiding_regions", coverage, coverage.hiding, _BLUE)
            yield from _create_floor_tiles("entrances", coverage, boundary, _AMBER)

    def _create_state_markers(self, result: SeparationResult) -> Iterator[Marker]:
        monitor = self._monitor
        color = {0.0: _RED, 1.0: _GREEN}.get(result.speed_scale, _AMBER)
        text = f"{result.speed_scale:.0%} {result.reason.value}"
        yield _create_text("status", text, np.array([0, 0, _STATUS_HEIGHT]), color)
        if monitor.robot:
            yield from _create_capsules("robot", monitor.robot, _SILVER, _ORANGE)
        if result.is_fault:
            return
        for person in monitor.people:
            yield from _create_capsules("people", person.capsules, _PERSON_COLOR, _PERSON_COLOR)
        for obstacle in monitor.obstacles:
            obstacle_color = _GREEN if obstacle.is_ignored else _RED
            corners = obstacle.position + np.outer([-0.5, 0.5], obstacle.size)
            yield _create_box("obstacles", corners, obstacle_color)
            yield _create_text("obstacles", str(obstacle.id), corners[1], obstacle_color)
        yield from _create_cubes("occupancy", monitor.get_potential_occupancy(), _OCCUPANCY_COLOR)
        if (pair := result.closest_pair) and pair.distance:
            ends = np.array([pair.body_point, pair.robot_point])
            yield _create_marker("gap", Marker.LINE_LIST, (0.02, 0, 0), color, ends)


def _create_cubes(name: str, centers: Points, color: Color) -> Iterator[Marker]:
    """Yield cubes around the voxel `centers`, as large as needed to bound their number."""
    size = VOXEL_SIZE
    while len(centers) > _MAX_CUBE_COUNT:
        size *= 2
        cells = np.floor(centers / size)
        centers = (cells[np.unique(cells @ (1, 2**12, 2**24), return_index=True)[1]] + 0.5) * size
    if len(centers):
        yield _create_marker(name, Marker.CUBE_LIST, (size,) * 3, color, centers)


def _create_floor_tiles(
    name: str, coverage: CellCoverage, mask: Flags, color: Color
) -> Iterator[Marker]:
    centers = coverage.origin + (np.argwhere(mask) + 0.5) * coverage.cell_size
    for marker in _create_cubes(name, np.column_stack([centers, np.zeros(len(centers))]), color):
        marker.scale.z = 0.01
        for point in marker.points:
            point.z = coverage.floor_height
        yield marker


def _create_capsules(
    name: str, capsules: Capsules, cylinder_color: Color, sphere_color: Color
) -> Iterator[Marker]:
    for ends, radius in zip(capsules.ends, capsules.radii.tolist(), strict=True):
        yield _create_marker(name, Marker.SPHERE_LIST, (2 * radius,) * 3, sphere_color, ends)
        x, y, z = (ends[1] - ends[0]).tolist()
        if length := math.hypot(x, y, z):
            scale = 2 * radius, 2 * radius, length
            cylinder = _create_marker(name, Marker.CYLINDER, scale, cylinder_color)
            angles = math.atan2(math.hypot(x, y), z), math.atan2(y, x)
            rotation = Rotation.from_euler("yz", angles).as_matrix()
            cylinder.pose.orientation = quaternion_to_message(rotation)
            cylinder.pose.position = points_to_messages(ends.mean(axis=0))[0]
            yield cylinder


def _create_box(name: str, corners: Points, color: Color) -> Marker:
    vertices = np.array(list(itertools.product(*corners.T)))
    return _create_marker(name, Marker.LINE_LIST, (0.01, 0, 0), color, vertices[_BOX_EDGES, :])


def _create_text(name: str, text: str, position: Points, color: Color) -> Marker:
    marker = _create_marker(name, Marker.TEXT_VIEW_FACING, (0.06, 0, 0.18), color)
    marker.text, marker.pose.position = text, points_to_messages(position)[0]
    return marker


def _create_marker(
    name: str,
    marker_type: int,
    scale: tuple[float, ...],
    color: Color,
    points: Points | None = None,
) -> Marker:
    marker = Marker(
        ns=name,
        type=marker_type,
        scale=Vector3(x=float(scale[0]), y=float(scale[1]), z=float(scale[2])),
        color=ColorRGBA(r=color[0], g=color[1], b=color[2], a=color[3]),
        points=[] if points is None else points_to_messages(points),
        lifetime=Duration(sec=1),
    )
    marker.pose.orientation.w = 1.0
    return marker
