"""Latency and memory, minute by minute, with markers and the debug image in use."""

import itertools

import numpy as np
from sensor_msgs.msg import Image
from visualization_msgs.msg import MarkerArray

from benchmarks import scenes
from benchmarks.ros_harness import FPS, BenchmarkGraph, cycle_messages
from puppet_pose.evaluation.tables import Cell, Table
from puppet_pose.progress import show_progress
from puppet_pose_ros.demo.graph_runner import start_private_graph


def main() -> None:
    parser = scenes.create_argument_parser(__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--layout", choices=("single", "three"), default="three")
    options = parser.parse_args()
    messages = cycle_messages(scenes.load_webcam_video(options.data)[1])
    rows: list[list[Cell]] = []
    with start_private_graph(), BenchmarkGraph() as graph:
        for message_type, topic in ((MarkerArray, "markers"), (Image, "debug_image")):
            graph.node.create_subscription(message_type, topic, lambda _: None, 1, raw=True)
        graph.start_layout(options.layout, messages)
        for minute in show_progress(range(1, options.minutes + 1), "minutes"):
            stamps = graph.play_images(itertools.islice(messages, 60 * FPS), FPS)
            latencies = (1e3 * np.percentile(graph.latencies, [50, 99])).tolist()
            rows.append(
                [
                    minute,
                    *latencies,
                    graph.read_resident_megabytes(),
                    100 * graph.count_tracked_poses() / len(stamps),
                ]
            )
    header = ["Minute", "Median ms", "99th ms", "Resident MB", "% of images tracked"]
    title = f"A long run at 640x480 and {FPS} fps, layout {options.layout}"
    print(Table(title, header, rows, f"{scenes.describe_hardware()}.").format_markdown())


if __name__ == "__main__":
    main()
