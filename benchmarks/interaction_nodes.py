"""Measures the output nodes over DDS: the stop after a killed monitor, CPU time and memory.

The monitor is replaced by a process that publishes a `speed_scale` of 1 at the monitor's rate.
"""

import argparse
import itertools
import multiprocessing
import os
import statistics
import time
from dataclasses import replace
from pathlib import Path

import rclpy
from control_msgs.msg import SpeedScalingFactor
from hri_msgs.msg import IdsList
from moveit_msgs.msg import CollisionObject
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Float64, Header
from tf2_msgs.msg import TFMessage

from benchmarks.gestures import read_images, track_images
from puppet_pose import Tracker
from puppet_pose.downloads import fetch_demo_clip
from puppet_pose_ros import msg
from puppet_pose_ros.conversions.pose_messages import pose_to_message
from puppet_pose_ros.demo.graph_runner import GraphRunner, start_private_graph
from puppet_pose_ros.demo.processes import NodeProcess

_KILL_COUNT = 30
_CPU_FRAME_COUNT = 300
_VISIT_COUNT = 500
_FRAME_PERIOD = 1 / 30
_FACTOR_TOPIC = "controller/speed_scaling_input"
_LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def publish_full_speed(topic: str) -> None:
    rclpy.init()
    publisher = rclpy.create_node("monitor").create_publisher(Float64, topic, 1)
    while True:
        publisher.publish(Float64(data=1.0))
        time.sleep(0.02)


def measure_stop_delays(graph: GraphRunner) -> None:
    graph.start_node("speed_scaling_node", controller="controller")
    factors = graph.collect_messages(SpeedScalingFactor, _FACTOR_TOPIC, _LATCHED_QOS)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["rclpy.node", "benchmarks.gestures"])
    delays = []
    for _ in range(_KILL_COUNT):
        monitor = context.Process(
            target=publish_full_speed, args=[f"{graph.namespace}/speed_scale"], daemon=True
        )
        monitor.start()
        graph.wait_until(lambda: factors and factors[-1].factor == 1, "full speed")
        graph.spin_for(1)
        kill_time = time.monotonic()
        monitor.kill()
        graph.wait_until(lambda: factors[-1].factor == 0, "the stop", period=0.001)
        delays.append(1e3 * (time.monotonic() - kill_time))
        monitor.join()
    print(f"0 after SIGKILL: median {statistics.median(delays):.0f} ms, max {max(delays):.0f} ms")
    join_time = time.monotonic()
    late_factors = graph.collect_messages(SpeedScalingFactor, _FACTOR_TOPIC, _LATCHED_QOS)
    graph.wait_until(lambda: late_factors, "the latched factor", period=0.001)
    delay = 1e3 * (time.monotonic() - join_time)
    print(f"late subscriber: {late_factors[0].factor:g} after {delay:.0f} ms")


def read_usage(process: NodeProcess) -> tuple[float, float]:
    """Return a process's CPU seconds and resident megabytes."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    cpu_time = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return cpu_time, int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure_output_nodes(graph: GraphRunner) -> None:
    """The camera's frame serves as the cell's and the robot's, so that no other TF is needed."""
    images = itertools.islice(read_images(fetch_demo_clip()), 10)
    _, (pose,) = track_images(Tracker(), images, 60.0)[-1]
    processes = {
        name: graph.start_node(name, base_frame="camera", tool_frame="camera")
        for name in ("interaction_node", "collision_objects_node", "ros4hri_node")
    }
    publisher = graph.node.create_publisher(msg.UpperBodyPoseArray, "poses", 10)

    def play_frames(label: str, person_ids: list[int]) -> None:
        start_time = time.monotonic()
        before = {name: read_usage(process)[0] for name, process in processes.items()}
        for person_id in person_ids:
            header = Header(stamp=graph.node.get_clock().now().to_msg(), frame_id="camera")
            people = [pose_to_message(header, replace(pose, id=person_id))]
            publisher.publish(msg.UpperBodyPoseArray(header=header, people=people))
            graph.spin_for(_FRAME_PERIOD)
        for name, process in processes.items():
            cpu_time, memory = read_usage(process)
            load = (cpu_time - before[name]) / (time.monotonic() - start_time)
            print(f"{label}: {name}: {load:.1%} of a core, {memory:.1f} MB")

    graph.wait_until(lambda: processes.keys() <= set(graph.node.get_node_names()), "the nodes")
    graph.spin_for(2)
    play_frames("no subscriber", [1] * _CPU_FRAME_COUNT)
    for message_type, topic in (
        (msg.GestureArray, "gestures"),
        (msg.AttentionArray, "attention"),
        (msg.OfferedHand, "offered_hand"),
        (CollisionObject, "/collision_object"),
        (IdsList, "/humans/bodies/tracked"),
        (TFMessage, "/tf"),
    ):
        graph.node.create_subscription(message_type, topic, lambda _: None, 10, raw=True)
    graph.wait_until(lambda: publisher.get_subscription_count() == len(processes), "subscriptions")
    play_frames("subscribed", [1] * _CPU_FRAME_COUNT)
    for visits in itertools.batched(range(1, _VISIT_COUNT + 1), 100):
        play_frames(f"{visits[-1]} visits", sorted(visits * 4))


def main() -> None:
    measurements = {"stop": measure_stop_delays, "outputs": measure_output_nodes}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    name = parser.parse_args().measurement
    with start_private_graph(), GraphRunner(name) as graph:
        measurements[name](graph)


if __name__ == "__main__":
    main()
