"""The state of the cell's space, fused from all cameras and measured against the robot."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from puppet_pose.errors import InputError
from puppet_pose.workcell.background_model import BackgroundModel
from puppet_pose.workcell.camera_channel import CameraChannel
from puppet_pose.workcell.cell_layout import CellLayout
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.coverage import CellCoverage, compute_coverage
from puppet_pose.workcell.dropout_filter import DropoutFilter
from puppet_pose.workcell.foreground_objects import SETTLING_TIME, Foreground
from puppet_pose.workcell.human_occupancy import HumanOccupancy
from puppet_pose.workcell.input_watchdog import MessageTiming
from puppet_pose.workcell.observation import Observation
from puppet_pose.workcell.obstacles import MaterialFilter, Obstacle, describe_obstacles
from puppet_pose.workcell.occupancy_grid import OccupancyGrid
from puppet_pose.workcell.people_fusion import TrackKey
from puppet_pose.workcell.person import Person, get_torso_pixels
from puppet_pose.workcell.robot_volume import RobotVolume
from puppet_pose.workcell.separation import Separation, SeparationMeasurer
from puppet_pose.workcell.zones import Zone

_MIN_LAYOUT_INTERVAL = 2.0
"""A receding background changes in many small steps, and each new layout costs tens of ms."""


class CellModel:
    """Keeps the layout in step with the cameras' backgrounds, and the occupancy with time."""

    def __init__(
        self, settings: CellSettings, zones: Sequence[Zone], channels: Sequence[CameraChannel]
    ) -> None:
        self._settings, self._zones, self._channels = settings, zones, channels
        self._material_filter = MaterialFilter(zones)
        self._dropout_filter = DropoutFilter(settings.human_speed)
        self.occupancy: HumanOccupancy | None = None
        self.coverage: CellCoverage | None = None
        self.obstacles: tuple[Obstacle, ...] = ()
        self._starts_empty = False
        self._backgrounds: dict[object, int] = {}
        self._layout_time = -math.inf
        self._timing: MessageTiming | None = None
        self._foreground: tuple[Foreground, dict[CameraChannel, Observation]] | None = None

    def reset_to_empty(self) -> None:
        """Start again from an empty cell, whose scene has just been learned."""
        self.occupancy = self._timing = None
        self._starts_empty, self._backgrounds = True, {}

    def clear_hidden_occupancy(self, now: float) -> bool:
        """Record that nobody is hidden at `now`. Return whether anyone might have been."""
        if self.occupancy is None or self._timing is None:
            raise InputError("The cell has not been observed yet, so nothing can be acknowledged.")
        was_occupied = bool(self.occupancy.get_hidden_columns().any())
        self.occupancy.clear_hidden_occupancy()
        # Unobserved time counts again from now.
        interval = max(now - self._timing.now - self._settings.input_timeout, 0.0)
        stamp, age, receive_time = self._timing
        self._timing = MessageTiming(stamp + interval, age, receive_time + interval)
        return was_occupied

    def update_separation(
        self,
        observations: dict[CameraChannel, Observation],
        timing: MessageTiming,
        robot: RobotVolume,
        people: Sequence[Person],
        person_ids: Mapping[TrackKey, int],
        collaborator: Person | None,
    ) -> Separation:
        """Advance to the `observations`, the latest of which has `timing`."""
        elapsed_time = self._advance_time(timing)
        occupancy = self._update_layout(robot, timing.now)
        pose_samples = {
            observation: [
                (person_id, observation.rays.get_sample_indices(get_torso_pixels(person.pose)))
                for person in channel.people
                if person.is_measured and (person_id := person_ids.get((channel.name, person.id)))
            ]
            for channel, observation in observations.items()
        }
        foreground = occupancy.update_occupancy(pose_samples, elapsed_time)
        material = self._material_filter.find_material(occupancy, elapsed_time)
        self.obstacles = describe_obstacles(occupancy.objects, material)
        self._foreground = foreground, observations
        unexplained_people = [
            replace(person, id=person_id)
            for channel in observations
            for person in channel.unexplained_people
            if (person_id := person_ids.get((channel.name, person.id)))
        ]
        objects = [item for item in occupancy.objects if item not in material]
        measurer = SeparationMeasurer(self._settings, occupancy, robot, people)
        separation = measurer.measure_separation(
            list(observations.values()), foreground, objects, unexplained_people, collaborator
        )
        visible = self._dropout_filter.filter_pair(separation.visible, objects, elapsed_time)
        return replace(separation, visible=visible)

    def accept_obstacle(self, obstacle_id: int) -> None:
        """Add an obstacle to the background of every camera that sees it. 0 is every hole."""
        if obstacle_id == 0:
            self._accept_holes()
            self._layout_time = -math.inf
            return
        objects = self.occupancy.objects if self.occupancy else ()
        item = next((item for item in objects if item.id == obstacle_id), None)
        if item is None or item.pose_count or self._foreground is None or self.occupancy is None:
            ids = ", ".join(str(obstacle.id) for obstacle in self.obstacles) or "none"
            raise InputError(f"There is no obstacle with id {obstacle_id}. The current ids: {ids}.")
        if not item.is_still:
            raise InputError(f"Obstacle {obstacle_id} has moved in the last {SETTLING_TIME:g} s.")
        foreground, observations = self._foreground
        for index, (channel, observation) in enumerate(observations.items()):
            labels = foreground.labels[foreground.camera_indices == index]
            if channel.background and channel.samples is not None:
                indices = observation.indices[labels == item.cluster.label]
                channel.background.add_samples(channel.samples, indices)
        self.occupancy.remove_object(item)
        self._layout_time = -math.inf

    def _accept_holes(self) -> None:
        observations = self._foreground[1] if self._foreground else {}
        if not any(len(observation.hole_indices) for observation in observations.values()):
            raise InputError(
                "The id 0 accepts the regions that have lost depth, but there is none."
            )
        for channel, observation in observations.items():
            if isinstance(channel.background, BackgroundModel):
                channel.background.accept_holes(observation.hole_indices)

    def _advance_time(self, timing: MessageTiming) -> float:
        """Return the time since the last update: by the stamps, unless the clock has jumped."""
        last, self._timing = self._timing, timing
        if last is None:
            return 0.0
        stamp_interval, steady_interval = timing.stamp - last.stamp, max(timing.now - last.now, 0.0)
        if stamp_interval < -self._settings.max_age:
            return steady_interval
        if stamp_interval < 0:
            self._timing = timing._replace(stamp=last.stamp)
        return min(max(stamp_interval, 0.0), steady_interval + self._settings.max_age)

    def _update_layout(self, robot: RobotVolume, now: float) -> HumanOccupancy:
        backgrounds = [channel.background for channel in self._channels if channel.background]
        revisions: dict[object, int] = {
            background: background.revision for background in backgrounds
        }
        is_due = revisions != self._backgrounds and now - self._layout_time >= _MIN_LAYOUT_INTERVAL
        if self.occupancy and revisions.keys() == self._backgrounds.keys() and not is_due:
            return self.occupancy
        settings, center = self._settings, np.append(self._settings.corners[:, :2].mean(axis=0), 0)
        floors = [background.floor for background in backgrounds if background.floor]
        heights = (-float(floor.compute_heights(center)) for floor in floors)
        grid = OccupancyGrid.from_bounds(
            settings.corners, min(heights, default=settings.cell_min_z)
        )
        views = [(background.rays, background.free_depths) for background in backgrounds]
        layout = CellLayout(grid, settings, views, self._zones, robot.base)
        self.coverage = compute_coverage(layout, settings)
        self._backgrounds, self._layout_time = revisions, now
        if self.occupancy:
            self.occupancy.set_layout(layout)
        else:
            self.occupancy = HumanOccupancy(settings, layout, is_empty=self._starts_empty)
        return self.occupancy
