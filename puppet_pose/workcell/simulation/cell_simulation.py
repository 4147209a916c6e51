"""Runs a scenario in closed loop: the cameras feed the monitor, and the robot obeys its scale."""

import math
import tempfile
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from puppet_pose.arrays import Points
from puppet_pose.config import Config
from puppet_pose.errors import InputError
from puppet_pose.image.frame import Frame
from puppet_pose.pose import Pose
from puppet_pose.tracker import Tracker
from puppet_pose.workcell.capsules import Capsules, compute_capsule_distances
from puppet_pose.workcell.input_watchdog import MessageTiming
from puppet_pose.workcell.robot_mask import compute_robot_mask
from puppet_pose.workcell.robot_model import RobotModel
from puppet_pose.workcell.separation_monitor import SeparationMonitor
from puppet_pose.workcell.separation_result import SeparationResult
from puppet_pose.workcell.simulation.actor import ActorState
from puppet_pose.workcell.simulation.iiwa import SimulatedIiwa, create_robot_solid
from puppet_pose.workcell.simulation.pose_simulator import PoseSimulator, project_joints
from puppet_pose.workcell.simulation.scenario import Fault, FaultKind, Scenario
from puppet_pose.workcell.simulation.sensor import Capture, SimulatedSensor
from puppet_pose.workcell.simulation.solids import Box, Solid, Surface

_CLOCK_ORIGIN = 1000.0
_STARTUP_FRAME_COUNT, _LEARNING_FRAME_COUNT = 1, 33
_CYCLED_FRAME_COUNT = 3


@dataclass(frozen=True, eq=False)
class SimulationStep:
    """The ground truth and the monitor's result for one frame."""

    time: float
    states: Sequence[ActorState]
    true_gap: float
    """Meters between the surfaces of the robot and the nearest person; infinite with nobody."""
    nearest_state: ActorState | None
    result: SeparationResult


class SimulatedCamera:
    """One camera with its driver and its tracker."""

    def __init__(self, scenario: Scenario, name: str, *, use_tracker: bool) -> None:
        self.name, self._scenario = name, scenario
        self._random = np.random.default_rng([scenario.seed, *name.encode()])
        self.sensor = SimulatedSensor(scenario.cameras[name], scenario.room, self._random)
        self.geometry = scenario.wrong_geometries.get(name, self.sensor.geometry)
        """The geometry that the monitor receives."""
        self._pose_simulator = PoseSimulator(self._random, use_depth=scenario.settings.use_depth)
        self._tracker = Tracker(Config(max_people=4, body="full")) if use_tracker else None
        self._history: deque[tuple[Capture, Sequence[ActorState]]] = deque(
            maxlen=_CYCLED_FRAME_COUNT
        )
        self.poses: Sequence[Pose] = ()

    @property
    def capture(self) -> Capture:
        """The latest images."""
        return self._history[-1][0]

    def capture_frame(
        self,
        states: Sequence[ActorState],
        props: Sequence[Box],
        robot: Solid,
        faults: dict[FaultKind, Fault],
    ) -> None:
        """Update `capture`, under the camera's active `faults`."""
        if bump := faults.get(FaultKind.CAMERA_BUMPED):
            spec = replace(self.sensor.spec, yaw=self.sensor.spec.yaw + bump.magnitude)
            self.sensor = SimulatedSensor(spec, self._scenario.room, self._random)
        if FaultKind.TRACKER_RESET in faults:
            self._pose_simulator.reset_tracks()
            if self._tracker:
                self._tracker.reset()
        if FaultKind.FRAMES_CYCLED in faults:
            self._history.rotate(-1)
        elif FaultKind.LENS_COVERED in faults:
            self._history.append((self.sensor.capture_covered_images(), ()))
        else:
            capture = self.sensor.capture_images(props, [robot, *(s.solid for s in states)])
            if self._scenario.depth_scale != 1:
                depth = (capture.depth * self._scenario.depth_scale).clip(max=2**16 - 1)
                capture = capture._replace(depth=depth.astype(np.uint16))
            self._history.append((capture, states))

    def track_poses(self, robot: Capsules, time: float) -> None:
        """Update `poses` from the latest images."""
        capture, states = self._history[-1]
        if self._tracker:
            depth = capture.depth if self._scenario.settings.use_depth else None
            mask = compute_robot_mask(robot, self.geometry, depth)
            self.poses = self._tracker.update(
                capture.color, time, depth=depth, camera=self.geometry.camera, mask=mask
            )
        else:
            self.poses = self._pose_simulator.simulate_poses(
                states, self.sensor.geometry, capture.true_depth, time
            )

    def is_person_visible(self, state: ActorState) -> bool:
        """Return whether the latest images show any joint of the person."""
        *_, is_visible = project_joints(state, self.sensor.geometry, self.capture.true_depth)
        return bool(is_visible.any())


class CellSimulation:
    """`use_tracker` runs the real tracker on the color images, which needs about 640x480."""

    def __init__(self, scenario: Scenario, *, use_tracker: bool = False) -> None:
        self.scenario = scenario
        self.robot = SimulatedIiwa(initial_cycles=np.random.default_rng(scenario.seed).random())
        self.tool_goal: Points | None = None
        """If set, the robot moves its tool to this point and does not continue its cycle."""
        self.cameras = [
            SimulatedCamera(scenario, name, use_tracker=use_tracker) for name in scenario.cameras
        ]
        self.monitor_cpu_time = self.tracker_cpu_time = 0.0
        """Seconds of CPU time, summed over all frames."""
        self.learning_error = ""
        """The monitor's message if it refused to learn the scene."""
        self.now = _CLOCK_ORIGIN
        """The monitor's clock at the latest frame."""
        self._settings = scenario.settings
        self._robot_model = RobotModel.from_settings(scenario.settings)
        self._stamp_offset = self._speed_scale = 0.0

    def run_scenario(self) -> Iterator[SimulationStep]:
        """Learn the scene, then yield a step for each frame of the scenario."""
        scenario = self.scenario
        with tempfile.TemporaryDirectory() as directory:
            if any(fault.kind == FaultKind.MONITOR_RESTART for fault in scenario.faults):
                scene_file = str(Path(directory, "scene.npz"))
                self._settings = replace(self._settings, scene_file=scene_file)
            self._start_monitor()
            for index in range(-_STARTUP_FRAME_COUNT - _LEARNING_FRAME_COUNT, 0):
                if index == -_LEARNING_FRAME_COUNT:
                    self._learn_scene()
                self._simulate_frame(index)
            for index in range(math.ceil(scenario.duration * scenario.frame_rate)):
                yield self._simulate_frame(index)

    def _start_monitor(self) -> None:
        self.monitor = SeparationMonitor(
            self._settings, self.scenario.zones, tuple(self.scenario.cameras)
        )

    def _learn_scene(self) -> None:
        try:
            self.monitor.learn_scene(self.now)
        except InputError as error:
            self.learning_error = str(error)

    def _simulate_frame(self, index: int) -> SimulationStep:
        period = 1 / self.scenario.frame_rate
        scenario_time, self.now = index * period, _CLOCK_ORIGIN + index * period
        if self.tool_goal is None:
            self.robot.advance_cycle(period, self._speed_scale)
        else:
            self.robot.approach_goal(self.tool_goal, period, self._speed_scale)
        robot_solid = create_robot_solid(self.robot.link_poses)
        robot_capsules = self._robot_model.compute_capsules(self.robot.link_poses)
        states, props = self.scenario.compute_contents(scenario_time)

        faults = self._get_active_faults(index, None)
        if FaultKind.MONITOR_RESTART in faults:
            self._start_monitor()
        if clock_step := faults.get(FaultKind.CLOCK_STEP):
            self._stamp_offset += clock_step.magnitude
        timing = MessageTiming(self.now + self._stamp_offset, 0.0, self.now)
        if FaultKind.TRANSFORM_LOST not in faults:
            self.monitor.update_robot(robot_capsules, timing)
        for camera in self.cameras:
            faults = self._get_active_faults(index, camera.name)
            camera.capture_frame(states, props, robot_solid, faults)
            start_time = time.process_time()
            camera.track_poses(robot_capsules, scenario_time)
            self.tracker_cpu_time += time.process_time() - start_time
            if FaultKind.FRAMES_LOST not in faults:
                offset = fault.magnitude if (fault := faults.get(FaultKind.STAMP_OFFSET)) else 0.0
                self._feed_monitor(camera, MessageTiming(timing.stamp + offset, -offset, self.now))
        start_time = time.process_time()
        result = self.monitor.compute_result(self.now)
        self.monitor_cpu_time += time.process_time() - start_time
        self._speed_scale = result.speed_scale

        gaps = {
            state: float(
                compute_capsule_distances(state.solid.capsules, robot_solid.capsules).min()
            )
            for state in states
            if state.solid.surface != Surface.PRINTED
        }
        nearest = min(gaps, key=gaps.__getitem__, default=None)
        true_gap = gaps[nearest] if nearest else math.inf
        return SimulationStep(scenario_time, states, true_gap, nearest, result)

    def _feed_monitor(self, camera: SimulatedCamera, timing: MessageTiming) -> None:
        start_time = time.process_time()
        capture, geometry, name = camera.capture, camera.geometry, camera.name
        self.monitor.update_image(Frame(capture.color), geometry, timing, camera=name)
        if self._settings.use_depth:
            self.monitor.update_depth(capture.depth, geometry, timing, camera=name)
        self.monitor.update_poses(camera.poses, geometry, timing, camera=name)
        self.monitor_cpu_time += time.process_time() - start_time

    def _get_active_faults(self, index: int, camera_name: str | None) -> dict[FaultKind, Fault]:
        rate = self.scenario.frame_rate
        return {
            fault.kind: fault
            for fault in self.scenario.faults
            if fault.camera_name in (None, camera_name)
            and 0 <= index - math.ceil(fault.start_time * rate) < max(fault.duration * rate, 1)
        }
