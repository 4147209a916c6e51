"""Computes a speed scale from images, poses and the robot. Any fault gives a scale of 0."""

import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np

from puppet_pose.arrays import Image, Points
from puppet_pose.errors import InputError
from puppet_pose.image.frame import Frame
from puppet_pose.interaction.attention import compute_attention_angle
from puppet_pose.pose import Pose
from puppet_pose.skeleton import Joint
from puppet_pose.workcell.camera_channel import CameraChannel
from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.capsules import Capsules
from puppet_pose.workcell.cell_model import CellModel
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.coverage import CellCheck, CellCoverage
from puppet_pose.workcell.event_log import CellEvent, EventRecorder
from puppet_pose.workcell.extrinsics_check import measure_robot_offset
from puppet_pose.workcell.input_watchdog import InputWatchdog, MessageTiming
from puppet_pose.workcell.obstacles import Obstacle
from puppet_pose.workcell.operator_controls import OperatorControls
from puppet_pose.workcell.people_fusion import PeopleFusion
from puppet_pose.workcell.person import Person
from puppet_pose.workcell.robot_volume import RobotHistory, RobotVolume
from puppet_pose.workcell.scene_file import Scene, load_scenes, save_scenes
from puppet_pose.workcell.separation_result import Fault, Reason, SeparationResult
from puppet_pose.workcell.speed_policy import Measurement, SpeedPolicy, check_coverage
from puppet_pose.workcell.zones import Zone

_LEARNING = Fault(Reason.NO_SCENE, "Learning the empty scene. Stay out of the cell.")
_NOT_UPDATED = Fault(Reason.DEPTH_STALE, "The occupancy is older than twice input_timeout.")


class SeparationMonitor:
    """Give it each input as it arrives, in the cell's frame, and call `compute_result` on a timer.

    `compute_result` and `pop_events` only read the last measurement, so one thread may call them
    while another is in any other method. The other methods must not run concurrently.
    """

    def __init__(
        self,
        settings: CellSettings,
        zones: Sequence[Zone] = (),
        camera_names: Sequence[str] = ("",),
    ) -> None:
        self.settings, self.zones = settings, zones
        self.scene_warning = ""
        """Why the scene was not loaded, learned or saved at the last attempt."""
        self.external_fault: Fault | None = None
        """A reason to stop that only the caller can detect."""
        self.people: tuple[Person, ...] = ()
        self.robot: Capsules | None = None
        """The robot's latest state."""
        self.robot_watchdog = InputWatchdog("the robot's TF", Reason.ROBOT_STALE, settings)
        has_file = settings.scene_file and settings.use_depth
        self._scene_path = Path(settings.scene_file).expanduser() if has_file else None
        scenes: dict[str, Scene] = {}
        try:
            scenes = load_scenes(self._scene_path) if self._scene_path else {}
        except InputError as error:
            self.scene_warning = str(error)
        self.channels = {
            name: CameraChannel(name, settings, scenes.get(name)) for name in camera_names
        }
        self._robot_history = RobotHistory()
        self._model = CellModel(settings, zones, list(self.channels.values()))
        self._fusion = PeopleFusion()
        self._controls = OperatorControls(settings)
        self._policy = SpeedPolicy()
        self._events = EventRecorder()
        self._gestures: dict[str, Mapping[int, Collection[str]]] = {}
        self._measurement: Measurement | None = None
        self._is_learning = False

    @property
    def obstacles(self) -> tuple[Obstacle, ...]:
        """The foreground objects that have no pose."""
        return self._model.obstacles

    @property
    def coverage(self) -> CellCoverage | None:
        """What the cameras cover, once a scene is learned."""
        return self._model.coverage

    @property
    def is_held(self) -> bool:
        """Whether the service or a gesture holds the robot."""
        return bool(self._controls.hold_detail)

    def update_robot(self, capsules: Capsules, timing: MessageTiming) -> None:
        """Record the robot's shape at `timing.stamp`."""

        def add_state() -> None:
            if not capsules.is_finite():
                raise InputError("The robot's TF is not finite.")
            self._robot_history.add_state(timing.stamp, capsules)
            self.robot = capsules

        self.robot_watchdog.process_message(timing, add_state)

    def update_image(
        self,
        frame: Frame,
        geometry: CameraGeometry,
        timing: MessageTiming,
        camera: str | None = None,
    ) -> None:
        """Check a color image. With `use_depth` false, also update the occupancy from it."""
        channel = self._get_channel(camera)
        robot = (
            None if self.settings.use_depth else self._robot_history.compute_volume(timing.stamp)
        )
        channel.image.process_message(
            timing, lambda: channel.update_image(frame, geometry, timing, robot)
        )
        if robot:
            self._update_measurement(channel, timing, robot)

    def update_depth(
        self,
        depth: Image,
        geometry: CameraGeometry,
        timing: MessageTiming,
        camera: str | None = None,
    ) -> None:
        """Update the occupancy from an image of uint16 millimeters or float meters."""
        channel = self._get_channel(camera)
        if self.settings.use_depth and (robot := self._robot_history.compute_volume(timing.stamp)):
            channel.depth.process_message(
                timing, lambda: channel.update_depth(depth, geometry, timing, robot)
            )
            self._update_measurement(channel, timing, robot)

    def update_poses(
        self,
        poses: Sequence[Pose],
        geometry: CameraGeometry,
        timing: MessageTiming,
        camera: str | None = None,
        *,
        watching: bool = True,
    ) -> None:
        """Record the tracker's output for one image. `watching` is whether it finds newcomers."""
        channel = self._get_channel(camera)
        channel.tracker.process_message(
            timing, lambda: channel.update_poses(poses, geometry, watching)
        )
        self._fuse_people(timing.now)

    def update_gestures(
        self, gestures: Mapping[int, Collection[str]], camera: str | None = None
    ) -> None:
        """Record the active gestures of each of one camera's track ids."""
        self._gestures[self._get_channel(camera).name] = gestures
        by_person: dict[int, set[str]] = {}
        for (name, track_id), person_id in self._fusion.ids.items():
            names = self._gestures.get(name, {}).get(track_id, ())
            by_person.setdefault(person_id, set()).update(names)
        selected_ids = [person.id for person in self.people if person.pose.selected]
        nearest_id = self._measurement.operator_id if self._measurement else 0
        self._controls.update_gestures(by_person, next(iter(selected_ids), nearest_id))

    def compute_result(self, now: float, clock_time: float | None = None) -> SeparationResult:
        """Return the scale at the steady time `now`. `clock_time` is on the stamps' clock."""
        measurement, fault = self._measurement, self._find_fault(now)
        if measurement and now - measurement.timing.now > 2 * self.settings.input_timeout:
            fault = fault or _NOT_UPDATED
        if fault or measurement is None:
            result = self._policy.report_fault(fault or _LEARNING, now)
        else:
            age = measurement.timing.compute_age(now)
            if clock_time is not None and clock_time >= measurement.timing.stamp:
                age = clock_time - measurement.timing.stamp
            result = self._policy.compute_result(
                self.settings,
                measurement,
                age,
                now,
                hold_detail=self._controls.hold_detail,
                is_collaborative=self._controls.is_collaborative(now),
            )
        self._events.record_result(result, now, now if clock_time is None else clock_time)
        return result

    def pop_events(self) -> list[CellEvent]:
        """Return the stops and resumes since the last call."""
        return self._events.pop_events()

    def close(self, now: float, clock_time: float | None = None) -> None:
        """Record an `end` event. The next result records a `start`."""
        self._events.record_end(now, now if clock_time is None else clock_time)

    def learn_scene(self, now: float) -> None:
        """Learn the empty cell from the next images, or raise `InputError` if it is not empty."""
        faults = [channel.get_input_fault(now) for channel in self.channels.values()]
        if fault := next(filter(None, [self.robot_watchdog.get_fault(now), *faults]), None):
            raise InputError(fault.detail)
        if self._scene_path:
            load_scenes(self._scene_path)
        if person := self._find_person_in_cell():
            raise InputError(f"Person {person.id} is in the cell or near the robot.")
        measurement, is_watched = self._measurement, self._find_fault(now) is None
        hidden = measurement.separation.hidden if measurement and is_watched else None
        if hidden and self.settings.contains_points(hidden.body_point[None])[0]:
            raise InputError("Someone may be hidden in the cell. Check it, then call acknowledge.")
        self._is_learning, self.scene_warning = True, ""
        for channel in self.channels.values():
            channel.start_learning()

    def acknowledge(self, now: float) -> str:
        """Record that someone has checked the occluded regions. Return what has changed."""
        channels = self.channels.values()
        if not self.settings.use_depth and not all(channel.background for channel in channels):
            self.learn_scene(now)
            return _LEARNING.detail
        if self._model.clear_hidden_occupancy(now):
            return "The occluded regions now count as empty."
        return "Nobody was hidden."

    def accept_obstacle(self, obstacle_id: int) -> None:
        """Make one of `obstacles` part of the scene until it is removed."""
        self._model.accept_obstacle(obstacle_id)
        self._save_scenes()

    def set_hold(self, is_held: bool) -> None:
        """Keep the scale at 0, or end every hold."""
        self._controls.set_hold(is_held)

    def set_collaborative(self, is_collaborative: bool, now: float) -> None:
        """Start the collaborative mode for `collaborative_timeout`, or return to production."""
        self._controls.set_collaborative(is_collaborative, now)

    def get_camera_faults(self, now: float) -> dict[str, Fault]:
        """Return the fault of each camera that does not monitor its space."""
        faults = {name: channel.get_fault(now) for name, channel in self.channels.items()}
        return {name: fault for name, fault in faults.items() if fault}

    def get_potential_occupancy(self) -> Points:
        """Return the `(n, 3)` centers of the voxels in which a person is or may be."""
        measurement, occupancy = self._measurement, self._model.occupancy
        if measurement is None or occupancy is None:
            return np.empty((0, 3))
        return occupancy.layout.grid.get_voxel_centers(measurement.separation.potential_voxels)

    def check_cell(self) -> CellCheck:
        """Return the coverage, the robot's offset, and what is wrong with the installation."""
        offsets, problems = {}, []
        for name, channel in self.channels.items():
            timing = channel.image.last_timing
            if fault := channel.get_fault(timing.now if timing else math.inf):
                problems.append(fault.detail)
            if channel.robot and channel.rays and channel.samples is not None:
                offsets[name] = measure_robot_offset(channel.samples, channel.rays, channel.robot)
        if self._measurement and (problem := check_coverage(self.settings, self._measurement, 0.0)):
            problems.append(problem[0])
        return CellCheck(self._model.coverage, offsets, tuple(problems))

    def _get_channel(self, name: str | None) -> CameraChannel:
        return next(iter(self.channels.values())) if name is None else self.channels[name]

    def _find_fault(self, now: float) -> Fault | None:
        """Return why nothing can be measured. One working camera is enough to measure."""
        faults = list(self.get_camera_faults(now).values())
        fault = faults[0] if len(faults) == len(self.channels) else None
        robot_fault = self.robot_watchdog.get_fault(now)
        if fault and fault.reason is Reason.NO_SCENE and not robot_fault:
            detail = _LEARNING.detail if self._is_learning else self.scene_warning
            fault = Fault(Reason.NO_SCENE, detail or fault.detail)
        if fault and robot_fault and fault.reason is not Reason.CAMERA_SILENT:
            fault = robot_fault
        return (
            self.external_fault
            or fault
            or robot_fault
            or (_LEARNING if self._is_learning else None)
        )

    def _fuse_people(self, now: float) -> None:
        people = {
            name: () if channel.tracker.get_fault(now) else channel.people
            for name, channel in self.channels.items()
        }
        self.people = self._fusion.fuse_people(people, now)

    def _find_person_in_cell(self) -> Person | None:
        limit = self.settings.compute_protective_distance(self.settings.input_timeout)
        for person in self.people:
            is_near = self.robot and self.robot.compute_distances(person.positions).min() < limit
            # Without depth, the range is too uncertain to tell the side of the bounds.
            is_inside = (
                self.settings.use_depth and self.settings.contains_points(person.position[None])[0]
            )
            if person.is_measured and (is_inside or is_near):
                return person
        return None

    def _update_measurement(
        self, source: CameraChannel, timing: MessageTiming, robot: RobotVolume
    ) -> None:
        """Fuse the fresh observations, if `source` has just made one."""
        if self._is_learning and not self._continue_learning():
            return
        if source.observation is None or source.observation[1] is not timing:
            return
        fresh = {
            channel: channel.observation
            for channel in self.channels.values()
            if channel.observation
            and timing.now - channel.observation[1].now <= self.settings.input_timeout
        }
        self._fuse_people(timing.now)
        operator = self._controls.find_operator(self.people, robot, timing.now)
        is_collaborating = self._controls.is_collaborative(timing.now)
        separation = self._model.update_separation(
            {channel: observation for channel, (observation, _) in fresh.items()},
            timing,
            robot,
            self.people,
            self._fusion.ids,
            operator if is_collaborating else None,
        )
        timings = [entry[1] for entry in fresh.values()]
        angle = math.nan
        if operator:
            face = operator.positions[Joint.FACE]
            angle = compute_attention_angle(face, operator.heading, robot.tool_tip)
        self._measurement = Measurement(
            separation=separation,
            timing=max(
                filter(None, [*timings, self.robot_watchdog.last_timing]),
                key=lambda other: other.compute_age(timing.now),
            ),
            uncovered_position=self.coverage.uncovered_position if self.coverage else None,
            operator_id=operator.id if operator else 0,
            attention_angle=angle,
        )

    def _continue_learning(self) -> bool:
        """Return whether the learning has ended, with or without success."""
        channels = self.channels.values()
        if any(channel.is_learning for channel in channels):
            if not (person := self._find_person_in_cell()):
                return False
            self.scene_warning = f"Person {person.id} entered during learn_scene. Call it again."
            for channel in channels:
                channel.cancel_learning()
        else:
            self._measurement = None
            self._model.reset_to_empty()
            self._save_scenes()
        self._is_learning = False
        return True

    def _save_scenes(self) -> None:
        scenes = {name: channel.scene for name, channel in self.channels.items() if channel.scene}
        try:
            if self._scene_path:
                save_scenes(self._scene_path, scenes)
        except InputError as error:
            self.scene_warning = f"{error} The scene is in use, but is lost at the next start."
