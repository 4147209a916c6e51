"""Potential human occupancy: where a person could be, given everything that has been observed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from puppet_pose.arrays import Flags, Floats, Indices
from puppet_pose.workcell.camera_geometry import RayGrid
from puppet_pose.workcell.cell_layout import CellLayout
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.foreground_objects import (
    Foreground,
    ForegroundObject,
    ObjectTracker,
    cluster_foreground,
)
from puppet_pose.workcell.masks import dilate_mask, grow_mask, select_components
from puppet_pose.workcell.observation import Observation
from puppet_pose.workcell.occupancy_grid import VOXEL_SIZE, VoxelProjection
from puppet_pose.workcell.people_counter import Concealment, HiddenBody, PeopleCounter

_MIN_SPREADING_SPEED = 1.6
"""People walk, even if `human_speed` is set lower for the protective distance."""
_MAX_TRACKING_GAP, _MAX_COLOR_GAP = 0.5, 1.0
_CONTACT_CELLS, _BODY_LENGTH_CELLS = 2, 6
_MIN_HOLE_AREA, _MIN_HOLE_TIME, _HOLE_MEMORY_TIME = 0.05, 0.4, 0.7
_MAX_HIDDEN_BODY_COUNT = 16

type PoseSamples = Sequence[tuple[int, Indices]]
"""For one camera, the id of each measured person and the image samples on their torso."""


@dataclass(eq=False)
class _CameraState:
    projection: VoxelProjection
    foreground_times: Floats
    """How long each sample has shown foreground without interruption."""
    hole_columns: Flags
    hole_time: float = 0.0
    time_since_hole: float = math.inf
    is_hole_on_border: bool = False
    hole_body: HiddenBody | None = None
    """Left by a hole that has vanished inside the image."""


@dataclass(frozen=True, eq=False)
class _Shadows:
    """The columns that each foreground object hides from one camera."""

    columns: Indices
    labels: Indices
    is_reachable: Flags
    """Whether there has been time to walk there from the object."""


class HumanOccupancy:
    """Follows the foreground, and spreads what is out of sight through the space that hides it."""

    def __init__(self, settings: CellSettings, layout: CellLayout, *, is_empty: bool) -> None:
        """Unless `is_empty`, anyone may already be wherever a person can hide."""
        self._settings, self.layout = settings, layout
        self._speed = max(settings.human_speed, _MIN_SPREADING_SPEED)
        self._tracker = ObjectTracker()
        self.counter = PeopleCounter(is_enabled=settings.count_people, has_depth=settings.use_depth)
        self._cameras: dict[RayGrid, _CameraState] = {}
        self._shadows: list[_Shadows] = []
        self._travel = 0.0
        self.free_voxels = np.zeros(layout.grid.shape, np.uint32)
        self._hiding = layout.hiding
        self._uncounted = layout.hiding
        """The columns that an unknown number of people may have reached."""
        self.unwatched = layout.entrances
        """The part of them that is connected to an entrance."""
        if is_empty:
            self.clear_hidden_occupancy()

    @property
    def objects(self) -> Sequence[ForegroundObject]:
        """The foreground objects of the last update."""
        return self._tracker.objects

    def set_layout(self, layout: CellLayout) -> None:
        """Change the layout. Anyone may be in the columns that were not watched before."""
        self._uncounted = self._uncounted | layout.interior & ~self.layout.interior
        self.layout = layout
        self._cameras.clear()

    def clear_hidden_occupancy(self) -> None:
        """Record that nobody is hidden, except where someone can enter unseen."""
        self.counter.hidden_bodies.clear()
        self._uncounted = self.unwatched = select_components(
            self.layout.hiding, self.layout.entrances
        )

    def remove_object(self, item: ForegroundObject) -> None:
        """Forget an object that has become background. Nobody is hidden in its own shadow."""
        self._tracker.objects.remove(item)
        shadow = select_components(
            self._uncounted & ~self.layout.hiding, self._select_shadows([item])
        )
        self._uncounted = self._uncounted & ~shadow

    def get_hidden_columns(self) -> Flags:
        """Return the enclosed occluded columns in which a person may be."""
        columns = self._uncounted & ~self.unwatched
        for body in self.counter.hidden_bodies:
            columns |= body.columns
        return columns

    def get_shadow_columns(self, objects: Sequence[ForegroundObject]) -> Flags:
        """Return the columns behind `objects` that could hide a person, or the rest of one."""
        occluders = [item for item in objects if not self.counter.is_single_person(item)]
        columns = self._select_shadows(occluders, reachable_only=True) & ~self.layout.hiding
        for item in objects:
            is_partial = not (item.cluster.is_whole_body or item.pose_count)
            if is_partial and self.counter.get_person_count(item):
                contact = self._get_contact(item) & self._hiding
                columns |= grow_mask(
                    contact, self._hiding, _BODY_LENGTH_CELLS * bool(contact.any())
                )
        return columns & self._hiding

    def update_occupancy(
        self, observations: Mapping[Observation, PoseSamples], elapsed_time: float
    ) -> Foreground:
        """Advance by `elapsed_time` to the current observation of each working camera."""
        layout = self.layout
        self._travel += self._speed * elapsed_time / VOXEL_SIZE
        step_count, self._travel = int(self._travel), self._travel % 1
        self._spread_unobserved(elapsed_time, step_count)

        self.free_voxels = np.bitwise_or.reduce(
            [
                self._get_camera(o.rays).projection.compute_free_voxels(o.free_depths)
                for o in observations
            ]
        )
        self._hiding = layout.find_hiding_columns(self.free_voxels)
        hiding = {
            Concealment.FULL_BODY: self._hiding,
            Concealment.NARROW: layout.find_narrow_hiding_columns(self.free_voxels),
            Concealment.ANYWHERE: layout.interior & ~layout.blocked,
        }
        foreground = cluster_foreground(list(observations), layout.grid, self._settings)
        vanished = self._tracker.update_objects(
            foreground, layout.grid, elapsed_time, step_count + 1
        )
        self._shadows = [
            self._label_shadows(
                o, foreground.labels[foreground.camera_indices == index], poses, elapsed_time
            )
            for index, (o, poses) in enumerate(observations.items())
        ]
        self.counter.update_counts(self.objects, vanished, layout, hiding, step_count)
        holes = [self._find_hole_columns(o, elapsed_time, step_count) for o in observations]
        sources = self._find_sources(elapsed_time) | np.any(holes, axis=0)
        # The counter accounts for whoever enters the moving shadow of a person.
        walkers = [item for item in self.objects if not (item.is_still or item.cluster.is_at_lens)]
        followed = dilate_mask(self._select_shadows(walkers)) & ~layout.hiding
        columns = (self._uncounted | sources) & self._hiding
        passable = self._hiding & ~followed if self._settings.count_people else self._hiding
        self._uncounted = grow_mask(columns, passable, step_count)
        self.unwatched = select_components(self._uncounted, layout.entrances)
        self._spread_hidden_bodies(hiding, followed, step_count)
        return foreground

    def _spread_unobserved(self, elapsed_time: float, step_count: int) -> None:
        """Let people cross observed space during a gap between two observations."""
        layout, bodies = self.layout, self.counter.hidden_bodies
        if elapsed_time > _MAX_TRACKING_GAP:
            for item in self.objects:
                if self.counter.get_person_count(item):
                    self._uncounted = self._uncounted | self._get_contact(item)
            self._tracker.objects = []
        if elapsed_time > _MAX_COLOR_GAP and not self._settings.use_depth:
            bodies[:] = [HiddenBody(layout.interior.copy(), Concealment.ANYWHERE, can_emerge=False)]
        # To be hidden again on the other side, a person must also cover their own width.
        step_count -= round(self._settings.min_body_width / VOXEL_SIZE)
        if step_count > 0:
            sources = self._uncounted | layout.entrances
            self._uncounted = grow_mask(sources, layout.passable, step_count)
            for body in bodies:
                body.columns = grow_mask(body.columns, layout.passable, step_count)

    def _find_sources(self, elapsed_time: float) -> Flags:
        """Return the columns where uncounted people may be now, and update the groups' columns."""
        layout, sources = self.layout, self.layout.entrances
        for item in self.objects:
            shadow = self._select_shadows([item], reachable_only=True) & ~layout.hiding
            surroundings = shadow | self._get_contact(item)
            self.counter.update_groups(item, surroundings, self._hiding, elapsed_time)
            if self.counter.may_conceal_others(item):
                sources = sources | (
                    surroundings if self.counter.get_person_count(item) else shadow
                )
        return sources

    def _spread_hidden_bodies(
        self, hiding: Mapping[Concealment, Flags], followed: Flags, step_count: int
    ) -> None:
        bodies = self.counter.hidden_bodies
        for body in bodies:
            if body.follows_people is None:
                body.follows_people = bool((body.columns & followed).any())
            if body.may_be_narrow and not (body.columns & hiding[body.concealment]).any():
                body.concealment, body.may_be_narrow = Concealment.NARROW, False
                body.columns = dilate_mask(body.columns, _CONTACT_CELLS + step_count) & ~followed
                body.follows_people = False
            allowed = hiding[body.concealment] & ~self.unwatched
            passable = allowed if body.follows_people else allowed & ~followed
            body.columns = grow_mask(body.columns & allowed, passable, step_count)
        bodies[:] = [body for body in bodies if body.columns.any()]
        if len(bodies) > _MAX_HIDDEN_BODY_COUNT:
            first, second = bodies.pop(0), bodies.pop(0)
            concealment = max(first.concealment, second.concealment, key=lambda kind: kind.value)
            bodies.insert(0, HiddenBody(first.columns | second.columns, concealment, False))

    def _get_camera(self, rays: RayGrid) -> _CameraState:
        if rays not in self._cameras:
            projection = VoxelProjection(self.layout.grid, rays, self.layout.passable)
            self._cameras[rays] = _CameraState(
                projection, np.zeros(rays.sample_count + 1), self.layout.grid.create_mask()
            )
        return self._cameras[rays]

    def _label_shadows(
        self, observation: Observation, labels: Indices, poses: PoseSamples, elapsed_time: float
    ) -> _Shadows:
        """Return the shadows in one camera, and assign its poses to the objects."""
        camera, indices = self._get_camera(observation.rays), observation.indices
        times = np.zeros_like(camera.foreground_times)
        times[indices] = camera.foreground_times[indices] + elapsed_time
        camera.foreground_times = times
        sample_labels, depths = np.zeros(len(times), labels.dtype), np.zeros(len(times), np.float32)
        sample_labels[indices], depths[indices] = labels, observation.near_depths

        pose_labels = [(person_id, sample_labels[samples].max()) for person_id, samples in poses]
        for item in self.objects:
            if ids := [
                person_id for person_id, label in pose_labels if label == item.cluster.label
            ]:
                item.pose_count, item.person_id = max(item.pose_count, len(ids)), ids[0]

        level, projection = self.layout.top_body_level, camera.projection
        rows = np.flatnonzero(sample_labels.take(projection.sample_indices[:, level]))
        samples = projection.sample_indices[rows, level]
        lengths = projection.depths[rows, level] - depths[samples]
        rows, samples, lengths = rows[lengths > 0], samples[lengths > 0], lengths[lengths > 0]
        is_reachable = lengths < self._speed * times[samples]
        return _Shadows(projection.columns[rows], sample_labels[samples], is_reachable)

    def _select_shadows(
        self, objects: Sequence[ForegroundObject], *, reachable_only: bool = False
    ) -> Flags:
        """A still object's whole shadow is reachable, since its far end may have a door."""
        mask = self.layout.grid.create_mask()
        for shadows in self._shadows:
            for item in objects:
                is_selected = shadows.labels == item.cluster.label
                if reachable_only and not item.is_still:
                    is_selected &= shadows.is_reachable
                mask.reshape(-1)[shadows.columns[is_selected]] = True
        return mask

    def _get_contact(self, item: ForegroundObject) -> Flags:
        return dilate_mask(self.layout.grid.create_mask(item.cluster.columns), _CONTACT_CELLS)

    def _find_hole_columns(
        self, observation: Observation, elapsed_time: float, step_count: int
    ) -> Flags:
        """Return the columns on the rays of a lasting hole that is large enough for a person.

        Such a person is not counted, so the columns keep growing briefly after the hole has gone.
        """
        camera, rays = self._get_camera(observation.rays), observation.rays
        area = float(((rays.sample_angle * observation.hole_depths) ** 2).sum())
        if area > (0.0 if camera.hole_time else _MIN_HOLE_AREA):
            bodies = self.counter.hidden_bodies
            if camera.time_since_hole < _HOLE_MEMORY_TIME and camera.hole_body in bodies:
                bodies[:] = [body for body in bodies if body is not camera.hole_body]
            camera.hole_body = None
            camera.is_hole_on_border = bool(rays.is_border[observation.hole_indices].any())
            camera.hole_time, camera.time_since_hole = camera.hole_time + elapsed_time, 0.0
            hole_depths = np.zeros(rays.sample_count, np.float32)
            hole_depths[observation.hole_indices] = observation.hole_depths
            voxels = camera.projection.compute_free_voxels(hole_depths)
            camera.hole_columns = voxels != 0
        elif camera.time_since_hole < _HOLE_MEMORY_TIME:
            is_lost = camera.hole_time >= _MIN_HOLE_TIME and not camera.is_hole_on_border
            if is_lost and camera.hole_body is None:
                columns = dilate_mask(camera.hole_columns, _CONTACT_CELLS + step_count)
                camera.hole_body = HiddenBody(columns, Concealment.NARROW, can_emerge=False)
                self.counter.hidden_bodies.append(camera.hole_body)
            camera.time_since_hole += elapsed_time
            camera.hole_columns = grow_mask(camera.hole_columns, self.layout.passable, step_count)
        else:
            camera.hole_time = 0.0
        is_lasting: Flags = camera.hole_columns & (camera.hole_time >= _MIN_HOLE_TIME)
        return is_lasting
