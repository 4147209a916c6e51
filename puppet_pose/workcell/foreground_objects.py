"""Foreground points, clustered on the floor plan and followed from image to image."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from puppet_pose.arrays import Flags, Floats, Indices, Points
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.masks import dilate_mask, label_components
from puppet_pose.workcell.observation import Observation
from puppet_pose.workcell.occupancy_grid import OccupancyGrid

SETTLING_TIME = 1.0
"""How long an object must not move to be still."""
WHOLE_BODY_AREA = 0.3
"""The visible area, in square meters, above which an object is more than a fragment of a body."""
_MIN_POINT_COUNT = 4
_TORSO_FRACTION, _TORSO_RADIUS, _MIN_TORSO_AREA = 0.6, 0.33, 0.05
"""Above this fraction of a person's height, nearly all of them is within this radius."""
_TORSO_CANDIDATE_COUNT = 24
_STILL_RADIUS = 0.1
_MAX_CLEARANCE = 0.65
_LENS_DISTANCE = 0.8
_VISIBLE_HEIGHT_FRACTION = 0.85
"""Of a crouching body, whose lowest part is lost in the floor's noise."""
_OUTLIER_FRACTION = 0.02
_DIAGONAL = math.sqrt(0.5)
_AXES = np.array(
    [[1, 0, 0], [0, 1, 0], [0, 0, 1], [_DIAGONAL, _DIAGONAL, 0], [_DIAGONAL, -_DIAGONAL, 0]],
    np.float32,
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Cluster:
    """The foreground points of one image that are connected on the floor plan."""

    label: int
    columns: Indices
    corners: Points
    """`(2, 3)`, of the bounding box."""
    area: float
    """The largest visible area in one camera."""
    has_second_torso: bool
    clearance: float
    """The least height of a point above the background."""
    is_person_sized: bool
    is_on_border: bool
    is_at_lens: bool
    """Whether it is so near to a camera that its shadow could hide any number of people."""

    @property
    def position(self) -> Points:
        """`(3,)`, the center of the bounding box."""
        center: Points = (self.corners[0] + self.corners[1]) / 2
        return center

    @property
    def is_small_and_supported(self) -> bool:
        """Whether it is too small for a person, and rests on a surface.

        A head and shoulders seen from above are small too, but they are far above the floor.
        """
        return not (self.is_person_sized or self.is_at_lens) and self.clearance < _MAX_CLEARANCE

    def compute_distance(self, point: Points) -> float:
        """Return the distance from `point` to the bounding box, which is 0 inside it."""
        return float(np.linalg.norm(point - point.clip(*self.corners)))

    def compute_gap(self, other: "Cluster") -> float:
        """Return the horizontal distance between the two bounding boxes."""
        gaps = np.maximum(self.corners[0] - other.corners[1], other.corners[0] - self.corners[1])
        return math.hypot(*gaps[:2].clip(0))

    @property
    def is_whole_body(self) -> bool:
        """Whether it is large enough to be most of a person."""
        return self.is_person_sized and self.area >= WHOLE_BODY_AREA


@dataclass(kw_only=True, eq=False)
class ForegroundObject:
    """A cluster over time."""

    id: int
    cluster: Cluster
    first_cluster: Cluster
    rest_position: Points
    age: float = 0.0
    still_time: float = 0.0
    travel: float = 0.0
    """The largest horizontal distance from its first position."""
    was_person_sized: bool = False
    person_sized_time: float = 0.0
    had_pose: bool = False
    pose_count: int = 0
    """The largest number of measured poses on it in one camera."""
    person_id: int = 0
    merged_objects: list["ForegroundObject"] = field(default_factory=list)
    """The objects that joined it in the last image."""

    @property
    def is_still(self) -> bool:
        """Whether it has not moved for `SETTLING_TIME`."""
        return self.still_time >= SETTLING_TIME

    def update_cluster(self, cluster: Cluster, elapsed_time: float) -> None:
        """Continue the object with `cluster`."""
        self.cluster, position = cluster, cluster.position
        self.age += elapsed_time
        self.still_time += elapsed_time
        if math.dist(position, self.rest_position) > _STILL_RADIUS:
            self.rest_position, self.still_time = position, 0.0
        self.travel = max(self.travel, math.dist(position[:2], self.first_cluster.position[:2]))
        self.was_person_sized |= cluster.is_person_sized
        self.person_sized_time += elapsed_time * cluster.is_person_sized
        self.had_pose |= self.pose_count > 0
        self.pose_count = self.person_id = 0


@dataclass(frozen=True, eq=False)
class Foreground:
    """The foreground points of all cameras. The arrays follow each observation's `indices`."""

    points: Points
    camera_indices: Indices
    labels: Indices
    """The label of each point's cluster, or 0 for noise."""
    clusters: Sequence[Cluster]
    label_map: Indices
    """The label of each column that is in a cluster or next to one."""

    def select_points(self, objects: Sequence[ForegroundObject]) -> Flags:
        """Return which points belong to one of `objects`."""
        is_selected = np.zeros(self.labels.max(initial=0) + 1, bool)
        is_selected[[item.cluster.label for item in objects]] = True
        return is_selected.take(self.labels)


def cluster_foreground(
    observations: Sequence[Observation], grid: OccupancyGrid, settings: CellSettings
) -> Foreground:
    """Return the clusters of points that are less than about 0.3 m apart on the floor plan."""
    points = np.concatenate([o.rays.compute_points(o.indices, o.depths) for o in observations])
    areas = np.concatenate([(o.rays.sample_angle * o.depths) ** 2 for o in observations])
    on_border = np.concatenate([o.rays.is_border[o.indices] for o in observations])
    depths = np.concatenate([o.depths for o in observations])
    clearances = np.concatenate([o.clearances for o in observations])
    cameras = np.repeat(np.arange(len(observations)), [len(o.indices) for o in observations])
    columns = grid.get_column_indices(points)
    label_map = label_components(dilate_mask(grid.create_mask(columns)))[1]
    labels = label_map.take(columns)
    labels *= grid.contains_points(points)
    labels *= np.bincount(labels)[labels] >= _MIN_POINT_COUNT
    clusters = []
    for label in (np.flatnonzero(np.bincount(labels)[1:]) + 1).tolist():
        members = np.flatnonzero(labels == label)
        member_columns, first_column = columns[members], columns[members].min()
        member_points = points.take(members, 0)
        corners, length = _measure_extents(member_points)
        camera_areas = np.bincount(cameras[members], areas[members])
        torso_height = grid.floor_height + _TORSO_FRACTION * (corners[1, 2] - grid.floor_height)
        is_torso = (cameras[members] == camera_areas.argmax()) & (
            member_points[:, 2] > torso_height
        )
        clusters.append(
            Cluster(
                label=label,
                columns=first_column + np.flatnonzero(np.bincount(member_columns - first_column)),
                corners=corners,
                area=float(camera_areas.max()),
                has_second_torso=_has_second_torso(
                    member_points[is_torso], areas[members[is_torso]]
                ),
                clearance=float(clearances[members].min()),
                is_person_sized=length >= settings.min_body_height,
                is_at_lens=bool(depths[members].min() < _LENS_DISTANCE),
                is_on_border=bool(on_border[members].any()),
            )
        )
    return Foreground(points, cameras, labels, clusters, label_map)


def _has_second_torso(points: Points, areas: Floats) -> bool:
    """Return whether more than an arm's area lies outside the densest torso, seen from above."""
    if areas.sum() < 2 * _MIN_TORSO_AREA:
        return False
    positions = points[:, 0] + 1j * points[:, 1]
    centers = positions[:: len(positions) // _TORSO_CANDIDATE_COUNT + 1, None]
    is_inside = abs(positions - centers) < _TORSO_RADIUS
    return bool(areas.sum() - (is_inside @ areas).max() > _MIN_TORSO_AREA)


def _measure_extents(points: Points) -> tuple[Points, float]:
    """Return the bounding box and the largest dimension of `points`, without outliers."""
    rank = int(_OUTLIER_FRACTION * len(points))
    limits: Floats = np.sort(_AXES @ points.T, axis=1)[:, [rank, -1 - rank]].T.astype(float)
    extents = limits[1] - limits[0]
    extents[2] /= _VISIBLE_HEIGHT_FRACTION
    return limits[:, :3], float(extents.max())


class ObjectTracker:
    """Continues each object with the tallest and largest cluster that it overlaps."""

    def __init__(self) -> None:
        self.objects: list[ForegroundObject] = []
        self._new_ids = itertools.count(1)

    def update_objects(
        self, foreground: Foreground, grid: OccupancyGrid, elapsed_time: float, step_count: int
    ) -> list[ForegroundObject]:
        """Return the objects that have vanished. Each may have moved `step_count` columns."""
        clusters = {cluster.label: cluster for cluster in foreground.clusters}
        parents: dict[int, list[ForegroundObject]] = {label: [] for label in clusters}
        vanished, unmatched = [], []

        def get_rank(cluster: Cluster) -> float:
            """Prefer a person to what they put down, even from above, where they look small."""
            return float(cluster.corners[1, 2] - grid.floor_height) * math.sqrt(cluster.area)

        for previous in self.objects:
            overlaps = Counter(foreground.label_map.take(previous.cluster.columns).tolist())
            if candidates := [clusters[label] for label in overlaps if label in clusters]:
                parents[max(candidates, key=get_rank).label].append(previous)
            else:
                unmatched.append(previous)
        for previous in unmatched:
            reachable = dilate_mask(grid.create_mask(previous.cluster.columns), step_count)
            labels = np.unique(foreground.label_map[reachable]).tolist()
            if free_labels := [label for label in labels if parents.get(label) == []]:
                parents[max(free_labels, key=lambda label: clusters[label].area)].append(previous)
            else:
                vanished.append(previous)
        self.objects = [
            self._continue_object(cluster, parents[label], elapsed_time)
            for label, cluster in clusters.items()
        ]
        return vanished

    def _continue_object(
        self, cluster: Cluster, parents: list[ForegroundObject], elapsed_time: float
    ) -> ForegroundObject:
        if not parents:
            return ForegroundObject(
                id=next(self._new_ids),
                cluster=cluster,
                first_cluster=cluster,
                rest_position=cluster.position,
                was_person_sized=cluster.is_person_sized,
            )
        *others, heir = sorted(parents, key=lambda parent: parent.cluster.area)
        heir.update_cluster(cluster, elapsed_time)
        heir.merged_objects = others
        for other in others:
            heir.was_person_sized |= other.was_person_sized
            heir.person_sized_time = max(heir.person_sized_time, other.person_sized_time)
            other.merged_objects = []
        return heir
