"""Latency and CPU through DDS at 30 fps, beside a minimal node around MediaPipe full."""

import itertools
from collections.abc import Sequence

import numpy as np

from benchmarks import scenes
from benchmarks.ros_harness import FPS, LAYOUTS, BenchmarkGraph, cycle_messages
from puppet_pose.arrays import Image
from puppet_pose.evaluation.tables import Cell, Table
from puppet_pose_ros.demo.graph_runner import start_private_graph

_WARM_UP_FRAMES = 3 * FPS


def measure_layout(
    layout: str, images: Sequence[Image], seconds: float, stock_dds: bool
) -> list[float]:
    """Return median and 99th-percentile latency, CPU a pose, poses a second and percent tracked."""
    messages = cycle_messages(images)
    with BenchmarkGraph(stock_dds=stock_dds) as graph:
        graph.start_layout(layout, messages)
        graph.play_images(itertools.islice(messages, _WARM_UP_FRAMES), FPS)
        before = graph.read_cpu_time()
        stamps = graph.play_images(itertools.islice(messages, round(seconds * FPS)), FPS)
        cpu = graph.read_cpu_time() - before
        played = (stamps[-1] - stamps[0]) / 1e9 + 1 / FPS
        return [
            *(1e3 * np.percentile(graph.latencies, [50, 99])).tolist(),
            1e3 * cpu / len(graph.poses),
            len(graph.poses) / played,
            100 * graph.count_tracked_poses() / len(stamps),
        ]


def main() -> None:
    parser = scenes.create_argument_parser(__doc__)
    parser.add_argument("--seconds", type=float, default=12, help="for each row")
    parser.add_argument("--heights", type=int, nargs="+", default=[480, 720, 1080])
    parser.add_argument("--stock-dds", action="store_true", help="no profile for the camera")
    options = parser.parse_args()
    clip, original = scenes.load_webcam_video(options.data)
    rows: list[list[Cell]] = []
    with start_private_graph():
        for height in options.heights:
            same = height == len(original[0])
            images = original if same else scenes.resize_video(clip, original, height)[1]
            figures = {
                layout: measure_layout(layout, images, options.seconds, options.stock_dds)
                for layout in LAYOUTS
            }
            peer = figures["mediapipe"]
            for layout, own in figures.items():
                ratios = (f"{own[column] / peer[column]:.2f}" for column in (0, 2))
                node_ratio = f"{own[2] / figures['single'][2]:.2f}"
                rows.append([f"{images[0].shape[1]}x{height}", layout, *own, *ratios, node_ratio])
    header = ["Image", "Nodes", "Median ms", "99th ms", "CPU ms a pose", "Poses a second"]
    header += ["% of images tracked", "Latency ratio", "CPU ratio", "CPU of one node's"]
    note = (
        "Latency runs from the image's stamp to the pose's arrival in another process. CPU is "
        "that of all the nodes' threads, the camera left out. The camera has "
        f"{'no Fast DDS profile' if options.stock_dds else 'config/fastdds_large_images.xml'}. "
        f"{scenes.describe_hardware()}."
    )
    print(Table("Through ROS 2", header, rows, note).format_markdown())


if __name__ == "__main__":
    main()
