import math
import signal

import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Float64

SpeedScalingFactor = pytest.importorskip("control_msgs.msg").SpeedScalingFactor

NODE = "speed_scaling_node"
TOPIC = "controller/speed_scaling_input"
LATCHED_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def wait_for_factor(graph, factors, expected, *scales):
    """Publish each of `scales` repeatedly until a new factor equals `expected`."""
    publisher = graph.node.create_publisher(Float64, "speed_scale", 10)
    remaining = list(scales)

    def publish_scale():
        if remaining:
            remaining.append(remaining.pop(0))
            publisher.publish(Float64(data=remaining[0]))

    factors.clear()
    graph.wait_until(
        lambda: factors and factors[-1].factor == expected,
        f"the factor {expected}",
        on_poll=publish_scale,
    )
    graph.node.destroy_publisher(publisher)


def test_factor_follows_the_scale_and_is_zero_on_silence(graph):
    graph.start_node(NODE, controller="controller")
    factors = graph.collect_messages(SpeedScalingFactor, TOPIC, LATCHED_QOS)
    assert graph.wait_until(lambda: factors, "the first factor")[0].factor == 0

    wait_for_factor(graph, factors, 0.57, 0.579)
    wait_for_factor(graph, factors, 0.0)
    late_factors = graph.collect_messages(SpeedScalingFactor, TOPIC, LATCHED_QOS)
    assert graph.wait_until(lambda: late_factors, "a late joiner's factor")[0].factor == 0


@pytest.fixture
def running_robot(graph):
    """The process and its factors, at a factor of 1 that no timeout lowers for 5 s."""
    process = graph.start_node(NODE, controller="controller", scale_timeout=5)
    factors = graph.collect_messages(SpeedScalingFactor, TOPIC, LATCHED_QOS)
    wait_for_factor(graph, factors, 1.0, 1.0)
    return process, factors


@pytest.mark.parametrize(("scale", "expected"), [(math.nan, 0.0), (1.5, 0.0), (0.3, 0.3)])
def test_lowest_of_two_alternating_scales_is_kept(graph, running_robot, scale, expected):
    _, factors = running_robot

    wait_for_factor(graph, factors, expected, 1.0, scale)
    wait_for_factor(graph, factors, expected, 1.0)

    assert {message.factor for message in factors} == {expected}


def test_exit_sends_zero(graph, running_robot):
    process, factors = running_robot

    assert process.stop_node(signal.SIGTERM) == 0

    graph.wait_until(lambda: factors[-1].factor == 0, "the last factor")


@pytest.mark.parametrize(
    ("initial_factor", "state_interface", "expected_error"),
    [(1.0, "", "initial_scaling_factor 1"), (0.0, "speed/factor", "overwrites"), (0.0, "", None)],
)
def test_controller_configuration_is_diagnosed(
    graph, initial_factor, state_interface, expected_error
):
    graph.start_node(NODE, controller="controller")
    graph.collect_messages(SpeedScalingFactor, TOPIC, LATCHED_QOS)  # Not the controller.
    graph.wait_for_status("is not subscribed", NODE)
    controller = rclpy.create_node("controller", namespace=graph.namespace)
    graph.callback(controller.destroy_node)
    controller.declare_parameter("speed_scaling.initial_scaling_factor", initial_factor)
    controller.declare_parameter("speed_scaling.state_interface", state_interface)
    controller.declare_parameter("speed_scaling.command_interface", "")
    controller.create_subscription(SpeedScalingFactor, TOPIC, lambda _: None, LATCHED_QOS)
    publisher = graph.node.create_publisher(Float64, "speed_scale", 1)

    def run_controller_and_monitor():
        publisher.publish(Float64(data=1.0))
        rclpy.spin_once(controller, timeout_sec=0)

    graph.wait_for_status(expected_error or "running", NODE, on_poll=run_controller_and_monitor)

    expected_level = DiagnosticStatus.ERROR if expected_error else DiagnosticStatus.OK
    assert graph.get_status(NODE)["level"] == expected_level


@pytest.mark.parametrize("controller", ["", "my controller"])
def test_invalid_controller_name_exits_with_a_message(graph, controller):
    process = graph.start_node(NODE, controller=controller)

    assert graph.wait_for_exit(process) == 1
    assert "error: controller must be a node name" in process.read_output()
