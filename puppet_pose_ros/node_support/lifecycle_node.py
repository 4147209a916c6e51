"""A lifecycle node that activates itself and reports on /diagnostics."""

import gc
from collections.abc import Callable
from contextlib import ExitStack

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.node import Node
from rclpy.timer import Timer

from puppet_pose.errors import PuppetPoseError
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.node_support.node_settings import LifecycleSettings
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding, check_parameter_names

DIAGNOSTICS_PERIOD = 0.5


def create_steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """Return a timer that also runs while simulated time is paused."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class ManagedNode(LifecycleNode):
    """A subclass overrides the three hooks below, and ends its `__init__` with `start_node`.

    `configure_node` and `activate_node` register cleanup callbacks on an `ExitStack`, which the
    opposite transition closes.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.is_active = False
        self._configure_cleanup, self._activate_cleanup = ExitStack(), ExitStack()
        self._autostart = ParameterBinding(self, LifecycleSettings).current.autostart
        self._transition_error: str | None = None
        self._diagnostics_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        create_steady_timer(self, DIAGNOSTICS_PERIOD, self._publish_diagnostics)

    def configure_node(self, cleanup: ExitStack) -> None:
        """Load the node's resources."""

    def activate_node(self, cleanup: ExitStack) -> None:
        """Subscribe to the node's inputs."""

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        """Add to the report of an active node."""

    def start_node(self) -> None:
        """Configure and activate, unless `autostart` is false. Failure raises `PuppetPoseError`."""
        check_parameter_names(self)
        if self._autostart:
            for trigger_transition in (self.trigger_configure, self.trigger_activate):
                if trigger_transition() != TransitionCallbackReturn.SUCCESS:
                    raise PuppetPoseError(f"{self.get_name()} could not start")

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._run_transition(self.configure_node, self._configure_cleanup)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        result = self._run_transition(self.activate_node, self._activate_cleanup)
        self.is_active = result == TransitionCallbackReturn.SUCCESS
        return result

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.is_active = False
        self._activate_cleanup.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._configure_cleanup.close()
        # Reference cycles hold the networks and buffered images, and an idle node never collects.
        gc.collect()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        self.on_shutdown(None)
        super().destroy_node()

    def _LifecycleNodeMixin__change_state(self, transition_id: int) -> TransitionCallbackReturn:
        """Refuse a transition that is not available. Jazzy's rclpy raises, which ends the node."""
        if transition_id not in (each[0] for each in self._state_machine.available_transitions):
            state = self._state_machine.current_state[1]
            self.get_logger().warning(f"transition {transition_id} is not available when {state}")
            return TransitionCallbackReturn.FAILURE
        return super()._LifecycleNodeMixin__change_state(transition_id)

    def _run_transition(
        self, hook: Callable[[ExitStack], None], cleanup: ExitStack
    ) -> TransitionCallbackReturn:
        try:
            hook(cleanup)
        except Exception as error:  # rclpy would discard it without logging it.
            cleanup.close()
            self._transition_error = (
                str(error) if isinstance(error, PuppetPoseError) else repr(error)
            )
            self.get_logger().error(self._transition_error)
            return TransitionCallbackReturn.FAILURE
        self._transition_error = None
        return TransitionCallbackReturn.SUCCESS

    def _publish_diagnostics(self) -> None:
        report = DiagnosticReport()
        if self.is_active:
            self.update_diagnostics(report)
        elif self._transition_error:
            report.errors.append(self._transition_error)
        else:
            report.warnings.append("the node is not active")
        message = DiagnosticArray(status=[report.to_message(self.get_fully_qualified_name())])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics_publisher.publish(message)
