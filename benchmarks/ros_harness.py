"""What the ROS benchmarks share: a camera in real time, and the nodes under test."""

import itertools
import os
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

from diagnostic_msgs.msg import DiagnosticArray
from puppet_pose_ros.msg import UpperBodyPose
from rclpy.time import Time
from sensor_msgs import msg
from std_msgs.msg import Header

from benchmarks.peer_environment import get_mediapipe_python
from puppet_pose.arrays import Image
from puppet_pose_ros.conversions.image_messages import image_to_message
from puppet_pose_ros.conversions.stamps import stamp_to_nanoseconds
from puppet_pose_ros.demo.graph_runner import GraphRunner
from puppet_pose_ros.fastdds_profile import get_profile_environment

LAYOUTS = ("mediapipe", "single", "three")
FPS = 30

_COUNTER = itertools.count()


def make_messages(images: Sequence[Image]) -> list[msg.Image]:
    return [image_to_message(image[..., ::-1].copy(), "rgb8") for image in images]


def cycle_messages(images: Sequence[Image]) -> Iterator[msg.Image]:
    """Return the images as messages, forward and back without end."""
    messages = make_messages(images)
    return itertools.cycle(messages + messages[-2:0:-1])


class BenchmarkGraph(GraphRunner):
    """Publishes images to one layout of nodes, and collects the poses."""

    def __init__(self, *, stock_dds: bool = False) -> None:
        """The camera uses the Fast DDS profile that the manual advises, unless `stock_dds`."""
        with patch.dict(os.environ, {} if stock_dds else get_profile_environment(os.environ)):
            super().__init__(f"benchmark_{next(_COUNTER)}")
        self.poses: dict[int, UpperBodyPose] = {}
        """By stamp, since the start of the last `play_images`."""
        self.latencies: list[float] = []
        """Seconds from each of their stamps to their arrival."""
        self.status: dict[str, str] = {}
        """The tracker's latest diagnostics."""
        self._publisher = self.node.create_publisher(msg.Image, "image", 2)
        self.node.create_subscription(UpperBodyPose, "pose", self._store_pose, 100)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._store_status, 10)

    def start_layout(self, layout: str, messages: Iterator[msg.Image], **parameters: Any) -> None:
        """Start the nodes, and play images until all of them work."""
        if layout == "mediapipe":
            # This interpreter has ROS. MediaPipe's packages take precedence over its own.
            query = [
                str(get_mediapipe_python()),
                "-c",
                "import site; print(site.getsitepackages()[0])",
            ]
            directory = subprocess.check_output(query, text=True).strip()
            with patch.dict(os.environ, PYTHONPATH=f"{directory}:{os.environ['PYTHONPATH']}"):
                self.start_node(Path(__file__).with_name("ros_mediapipe_node.py").resolve())
        else:
            self.start_node("tracker_node", helpers=layout == "three", **parameters)
        if layout == "three":
            self.start_node("flow_node")
            self.start_node("redetector_node")
        self.wait_until(
            lambda: self.poses and (layout != "three" or self.status.get("message") == "running"),
            "poses from all nodes",
            on_poll=lambda: self.play_images(itertools.islice(messages, FPS), FPS),
        )

    def play_images(
        self,
        messages: Iterable[msg.Image],
        fps: float,
        *,
        on_first_stamp: Callable[[int], None] | None = None,
    ) -> list[int]:
        """Publish in real time, and return the stamps in nanoseconds."""
        self.poses, self.latencies = {}, []
        stamps: list[int] = []
        start_time = time.monotonic()
        for index, message in enumerate(messages):
            self.spin_for(max(1e-4, start_time + index / fps - time.monotonic()))
            stamps.append(time.time_ns())
            message.header = Header(stamp=Time(nanoseconds=stamps[-1]).to_msg(), frame_id="camera")
            self._publisher.publish(message)
            if on_first_stamp and not index:
                on_first_stamp(stamps[0])
                start_time = time.monotonic() - 1 / fps
        deadline = time.monotonic() + 0.5
        while stamps[-1] not in self.poses and time.monotonic() < deadline:
            self.spin_for(0.002)
        return stamps

    def count_tracked_poses(self) -> int:
        return sum(pose.state != UpperBodyPose.LOST for pose in self.poses.values())

    def read_cpu_time(self) -> float:
        """Return the CPU seconds of all the nodes' threads so far."""
        ticks = sum(int(fields[11]) + int(fields[12]) for fields in self._read_process_statistics())
        return ticks / os.sysconf("SC_CLK_TCK")

    def read_resident_megabytes(self) -> float:
        page_count = sum(int(fields[21]) for fields in self._read_process_statistics())
        return page_count * os.sysconf("SC_PAGE_SIZE") / 1e6

    def _read_process_statistics(self) -> list[list[str]]:
        paths = (Path(f"/proc/{process.pid}/stat") for process in self.required_processes.values())
        return [path.read_text().rpartition(")")[2].split() for path in paths]

    def _store_pose(self, pose: UpperBodyPose) -> None:
        stamp = stamp_to_nanoseconds(pose.header.stamp)
        self.poses[stamp] = pose
        self.latencies.append((time.time_ns() - stamp) / 1e9)

    def _store_status(self, diagnostics: DiagnosticArray) -> None:
        for status in diagnostics.status:
            if status.name == f"{self.namespace}/tracker_node":
                self.status = {pair.key: pair.value for pair in status.values}
                self.status["message"] = status.message
