import os
import re
import signal

import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile


def test_arguments_start_the_output_nodes(graph, start_launch):
    topic = f"{graph.namespace}/planner/collision_object"
    start_launch(
        "puppet_pose",
        namespace=graph.namespace,
        single_node="true",
        interaction="true",
        moveit="true",
        ros4hri="true",
        collision_object_topic=topic,
        gesture_hold_time=1.5,
    )

    for name in ("gestures", topic, "/humans/bodies/tracked"):
        graph.wait_until(lambda name=name: graph.node.count_publishers(name), name)
    assert graph.get_parameters("interaction_node", "gesture_hold_time") == [1.5]


def test_killed_speed_scaling_node_restarts_with_a_factor_of_zero(graph, start_launch):
    message_type = pytest.importorskip("control_msgs.msg").SpeedScalingFactor
    process = start_launch(
        "kuka_hri", namespace=graph.namespace, controller="arm", start_driver="false", rviz="false"
    )
    qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    factors = graph.collect_messages(message_type, "arm/speed_scaling_input", qos)
    graph.wait_until(lambda: factors, "the first factor")

    def list_process_ids():
        pattern = r"speed_scaling_node-\d+\]: process started with pid \[(\d+)\]"
        return re.findall(pattern, process.read_output())

    os.kill(int(list_process_ids()[0]), signal.SIGKILL)
    graph.wait_until(lambda: len(list_process_ids()) == 2, "the restart")
    factors.clear()

    assert graph.wait_until(lambda: len(factors) > 1 and factors, "new factors")[-1].factor == 0
