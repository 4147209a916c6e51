"""Publishes the distance between people and the robot, and a speed scale that is 0 on a fault."""

import math
import re
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from std_srvs.srv import SetBool, Trigger
from tf2_ros import StaticTransformBroadcaster

from puppet_pose.errors import InputError
from puppet_pose.input_settings import InputSettings
from puppet_pose.interaction.gestures import GestureSettings
from puppet_pose.workcell.camera_mount import MountSettings
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.coverage import CellCheck
from puppet_pose.workcell.robot_model import DESCRIPTION_ROBOT, DRIVERS
from puppet_pose.workcell.separation_monitor import SeparationMonitor
from puppet_pose.workcell.separation_result import Fault, Reason, SeparationResult
from puppet_pose.workcell.zones import Zone, ZoneSettings
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.node_support.latest_item_worker import LatestItemWorker
from puppet_pose_ros.node_support.lifecycle_node import ManagedNode, create_steady_timer
from puppet_pose_ros.node_support.node_settings import CameraSettings
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding, declare_list_parameter
from puppet_pose_ros.srv import AcceptObstacle
from puppet_pose_ros.subscribers.transform_lookup import TransformLookup, transform_to_message
from puppet_pose_ros.workcell.camera_inputs import CameraInputs, MonitorSession
from puppet_pose_ros.workcell.robot_source import RobotSource
from puppet_pose_ros.workcell.scale_publisher import ScalePublisher
from puppet_pose_ros.workcell.state_publishers import StatePublishers

_ROBOT_POLL_PERIOD, _STATE_PERIOD, _CHECK_PERIOD = 0.04, 0.1, 2.0
_INACTIVE = Fault(Reason.INACTIVE, "separation_node is not active.")
_ERROR_REASONS = (Reason.PERSON_LOST, Reason.NOT_COVERED)


class SeparationNode(ManagedNode):
    """The executor only receives. Workers update the monitor, and one more thread publishes."""

    def __init__(self) -> None:
        # rclpy also destroys a node whose construction has failed.
        self._is_started = False
        super().__init__("separation_node")
        settings = ParameterBinding(self, CellSettings, self._apply_settings).current
        if settings.robot == "none":
            choices = ", ".join(DRIVERS)
            raise InputError(
                f"separation_node needs the parameter robot: {choices} or {DESCRIPTION_ROBOT}."
            )
        self._compressed = ParameterBinding(self, CameraSettings).current.compressed
        camera_names = self._declare_names("cameras", "The cameras' names. Empty: one camera.")
        zones = [
            Zone.from_settings(
                name, ParameterBinding(self, ZoneSettings, prefix=f"{name}.").current
            )
            for name in self._declare_names("zones", "The names of the walls and material zones.")
        ]
        self._monitor = monitor = SeparationMonitor(settings, zones, camera_names or [""])
        monitor.external_fault = _INACTIVE
        transforms = TransformLookup(self)
        self._session = MonitorSession(
            node=self,
            monitor=monitor,
            lock=threading.Lock(),
            transforms=transforms,
            robot=RobotSource(self, settings, transforms),
            input_settings=ParameterBinding(self, InputSettings),
            gesture_settings=ParameterBinding(self, GestureSettings),
        )
        self._publish_camera_mounts()
        self._inputs: list[CameraInputs] = []
        self._check: tuple[CellCheck, float] | None = None
        self._state = StatePublishers(self, monitor)
        self._scale = ScalePublisher(self, settings.frame, self._compute_result)
        self._create_services()
        create_steady_timer(self, _STATE_PERIOD, self._publish_state)
        self.start_node()
        self._scale.start_thread()
        self._is_started = True

    def activate_node(self, cleanup: ExitStack) -> None:
        self._inputs = [
            CameraInputs(
                self._session,
                name,
                cleanup,
                compressed=self._compressed,
                on_poses=self._state.publish_people,
            )
            for name in self._monitor.channels
        ]
        robot_worker = LatestItemWorker[bool](lambda _: self._update_robot())
        cleanup.callback(robot_worker.close)
        timer = create_steady_timer(
            self, _ROBOT_POLL_PERIOD, lambda: robot_worker.submit_item(True)
        )
        cleanup.callback(self.destroy_timer, timer)
        self._monitor.external_fault = None
        cleanup.callback(self._publish_inactive)

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        result, monitor, now = self._scale.result, self._monitor, time.monotonic()
        report.values |= {"speed_scale": f"{result.speed_scale:.2f}", "reason": result.reason.value}
        problems = [fault.detail for fault in monitor.get_camera_faults(now).values()]
        problems += [message for inputs in self._inputs for message in inputs.get_error_messages()]
        if result.is_fault or result.reason in _ERROR_REASONS:
            report.errors += dict.fromkeys([result.detail, *problems])
        else:
            report.warnings += problems
        report.warnings += filter(None, [monitor.scene_warning, self._state.file_error])
        if (count := self._scale.publisher_count) > 1:
            report.warnings.append(f"speed_scale has {count} publishers")
        if not monitor.settings.use_depth:
            report.warnings.append("without depth, distances are estimates from the color image")
        if self._check is None or now - self._check[1] > _CHECK_PERIOD:
            with self._session.lock:
                self._check = monitor.check_cell(), now
        report.values |= _get_check_values(self._check[0])
        report.values["boundary_distance"] = f"{result.boundary_distance:.2f}"

    def destroy_node(self) -> None:
        if self._is_started:
            self._is_started = False
            self.on_deactivate(None)
            self._scale.close()
            self._monitor.close(time.monotonic(), self.get_clock().now().nanoseconds / 1e9)
            self._state.publish_events()
        super().destroy_node()

    def _declare_names(self, parameter: str, description: str) -> list[str]:
        names = declare_list_parameter(self, parameter, description)
        for name in names:
            if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
                raise InputError(
                    f"{name!r} in {parameter} must start with a letter, and contain only letters, "
                    "digits and underscores."
                )
        return names

    def _publish_camera_mounts(self) -> None:
        messages = []
        for name in dict.fromkeys(["", *self._monitor.channels]):
            mount = ParameterBinding(self, MountSettings, prefix=f"{name}." * bool(name)).current
            if (transform := mount.compute_transform()) is not None:
                if name not in self._monitor.channels:
                    raise InputError("With cameras, give NAME.camera_pose in place of camera_pose.")
                stamp, frame = self.get_clock().now().to_msg(), self._monitor.settings.frame
                messages.append(transform_to_message(stamp, frame, mount.camera_link, transform))
        if messages:
            self._static_broadcaster = StaticTransformBroadcaster(self)
            self._static_broadcaster.sendTransform(messages)

    def _apply_settings(self, settings: CellSettings) -> None:
        self._monitor.settings = self._session.robot.settings = settings

    def _update_robot(self) -> None:
        with self._session.lock:
            self._session.update_robot()

    def _compute_result(self, clock_time: float) -> SeparationResult:
        return self._monitor.compute_result(time.monotonic(), clock_time)

    def _publish_inactive(self) -> None:
        self._monitor.external_fault = _INACTIVE
        self._scale.publish_result()

    def _publish_state(self) -> None:
        fault = self._scale.check_publishers()
        self._monitor.external_fault = fault if self.is_active else _INACTIVE
        self._state.publish_events()
        self._state.publish_state(self._scale.result)

    def _create_services(self) -> None:
        monitor = self._monitor

        def learn_scene(_: Trigger.Request) -> str:
            monitor.learn_scene(time.monotonic())
            return "Learning. Stay out of the cell while the reason is no_scene."

        def check_cell(_: Trigger.Request) -> str:
            check = monitor.check_cell()
            if check.problems:
                raise InputError(check.format_report())
            return check.format_report()

        def accept_obstacle(request: AcceptObstacle.Request) -> str:
            monitor.accept_obstacle(request.id)
            return monitor.scene_warning or f"Obstacle {request.id} is now part of the scene."

        def set_hold(request: SetBool.Request) -> str:
            monitor.set_hold(request.data)
            return "The robot is held." if request.data else "The robot is not held."

        def set_collaborative(request: SetBool.Request) -> str:
            monitor.set_collaborative(request.data, time.monotonic())
            timeout = monitor.settings.collaborative_timeout
            return f"Collaborative mode for {timeout:g} s." if request.data else "Production mode."

        self._add_service(Trigger, "learn_scene", learn_scene)
        self._add_service(Trigger, "acknowledge", lambda _: monitor.acknowledge(time.monotonic()))
        self._add_service(Trigger, "check_cell", check_cell)
        self._add_service(AcceptObstacle, "accept_obstacle", accept_obstacle)
        self._add_service(SetBool, "hold", set_hold)
        self._add_service(SetBool, "collaborate", set_collaborative)

    def _add_service(self, service_type: type, name: str, handle: Callable[[Any], str]) -> None:
        """Create a service that returns the text of `handle`, or fails with its `InputError`."""

        def respond(request: Any, response: Any) -> Any:
            try:
                with self._session.lock:
                    response.success, response.message = True, handle(request)
            except InputError as error:
                response.success, response.message = False, str(error)
            self.get_logger().info(f"{name}: {response.message}")
            return response

        self.create_service(service_type, name, respond)


def _get_check_values(check: CellCheck) -> dict[str, object]:
    values: dict[str, object] = {}
    if coverage := check.coverage:
        values["coverage"] = f"{coverage.fraction:.2f}"
        for kind in ("hiding", "entrance"):
            values[f"{kind}_regions"] = sum(region.kind == kind for region in coverage.regions)
    for name, offset in check.robot_offsets.items():
        text = "unknown" if math.isnan(offset) else f"{offset:.2f}"
        values[f"{name}.robot_offset".removeprefix(".")] = text
    return values
