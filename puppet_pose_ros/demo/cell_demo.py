"""What the cell demos share: the nodes, the printed speed scale and the overlay video."""

import argparse
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from ament_index_python.packages import get_package_share_directory
from sensor_msgs.msg import Image
from std_msgs.msg import Float64

from puppet_pose import arrays
from puppet_pose.files.overlay_writer import OverlayWriter
from puppet_pose.image.message_decoding import decode_image
from puppet_pose.image.pixel_formats import convert_to_bgr
from puppet_pose.workcell.simulation.demo_scenarios import DEMO_SCENARIOS
from puppet_pose_ros.demo.graph_runner import GraphRunner, start_private_graph
from puppet_pose_ros.demo.processes import PACKAGE, get_node_command
from puppet_pose_ros.msg import Separation

_FRAME_RATE = 15
_BAR_LENGTH = 20
_STATUS_HEIGHT = 44
_STOPPED_COLOR, _SLOWED_COLOR, _CLEAR_COLOR = (50, 50, 200), (20, 140, 220), (70, 150, 50)


def create_argument_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"./run demo {name}", description=description)
    parser.add_argument(
        "--overlay",
        type=Path,
        default=Path("demo_overlay.mp4"),
        metavar="FILE",
        help="the video of the cameras, the poses and the scale (default: %(default)s)",
    )
    return parser


class CellDemo:
    """The simulated cell, a tracker for each camera and the separation monitor."""

    def __init__(self, graph: GraphRunner, scenario_name: str, overlay: OverlayWriter) -> None:
        self.graph, self._scenario_name, self._overlay = graph, scenario_name, overlay
        self.scenario = DEMO_SCENARIOS[scenario_name]()
        self.parameter_file = Path(get_package_share_directory(PACKAGE), "config", "kuka_demo.yaml")
        self.time = 0.0
        """Seconds since the scenario started."""
        self.note = ""
        """Text that follows the reason, in the terminal and in the video."""
        self.separation = Separation(reason=Separation.STARTING)
        self._images: dict[str, arrays.Image] = {}
        graph.node.create_subscription(Float64, "scenario_time", self._store_time, 1)
        graph.node.create_subscription(Separation, "separation", self._store_separation, 1)

    def start_nodes(self, **monitor_parameters: object) -> None:
        """Start the nodes, and wait until the scene is learned and the robot runs."""
        print("The room, the robot, the people and the cameras are simulated.")
        print("The tracker and the monitor are the real nodes. Learning the empty cell...")
        start_node = partial(self.graph.start_node, parameter_file=self.parameter_file)
        camera_names = list(self.scenario.cameras)
        if len(camera_names) > 1:
            monitor_parameters["cameras"] = camera_names
        command = get_node_command(
            "separation_node",
            monitor_parameters,
            namespace=self.graph.namespace,
            parameter_file=self.parameter_file,
        )
        # The monitor logs each stop, which the printed lines already show.
        self.graph.start_process([*command, "--log-level", "warn"], "separation_node")
        start_node("simulated_iiwa_node")
        start_node("simulated_cell_node", scenario=self._scenario_name, frame_rate=_FRAME_RATE)
        for name in camera_names:
            namespace = f"{self.graph.namespace}/{name}".rstrip("/")
            start_node("tracker_node", subnamespace=name)
            callback = partial(self._record_image, name)
            self.graph.node.create_subscription(Image, f"{namespace}/debug_image", callback, 2)
        self.graph.wait_until(lambda: len(self._images) == len(camera_names), "the first images")
        self.graph.wait_until(lambda: self.time > 0, "the robot to run")
        print(f"{'time':>6}  {'speed scale':{_BAR_LENGTH + 5}}  reason")

    def play_scenario(self, duration: float, print_interval: float = 0.5) -> None:
        """Print the state every `print_interval` seconds, until the time reaches `duration`."""
        for print_time in np.arange(0, duration, print_interval).tolist():
            self.graph.wait_until(partial(self._has_reached, print_time), "the simulation")
            self.print_status()

    def print_status(self) -> None:
        scale = self.separation.speed_scale
        bar = "#" * round(_BAR_LENGTH * scale)
        reason, description = self.separation.reason, self._describe_state()
        line = f"{self.time:4.1f} s  {scale:.2f} {bar:.<{_BAR_LENGTH}}  {reason:13}  {description}"
        print(line.rstrip(), flush=True)

    def _has_reached(self, time: float) -> bool:
        return self.time >= time

    def _describe_state(self) -> str:
        separation = self.separation
        if self.note or not math.isfinite(separation.distance):
            return self.note or separation.detail
        return (
            f"{separation.body_part} to {separation.robot_part} {separation.distance:.2f} m, "
            f"protective {separation.protective_distance:.2f} m"
        )

    def _store_time(self, message: Float64) -> None:
        self.time = message.data

    def _store_separation(self, message: Separation) -> None:
        self.separation = message

    def _record_image(self, camera_name: str, message: Image) -> None:
        self._images[camera_name] = convert_to_bgr(*decode_image(message))
        camera_names = list(self.scenario.cameras)
        if self.time and camera_name == camera_names[0] and len(self._images) == len(camera_names):
            cameras = np.hstack([self._images[name] for name in camera_names])
            self._overlay.write_frame(np.vstack([cameras, self._draw_status(cameras.shape[1])]))

    def _draw_status(self, width: int) -> arrays.Image:
        scale = self.separation.speed_scale
        color = _CLEAR_COLOR if scale == 1 else _SLOWED_COLOR if scale else _STOPPED_COLOR
        image = np.full((_STATUS_HEIGHT, width, 3), color, np.uint8)
        lines = (
            f"Simulation, {self.time:4.1f} s   speed_scale {scale:.2f}   {self.separation.reason}",
            self._describe_state(),
        )
        for y, line in zip((18, 37), lines, strict=True):
            cv2.putText(
                image, line, (8, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255,) * 3, 1, cv2.LINE_AA
            )
        return image


@contextmanager
def open_cell_demo(scenario_name: str, overlay_path: Path) -> Iterator[CellDemo]:
    """Yield a demo in a private ROS graph. Its nodes stop when the `with` block ends."""
    with (
        start_private_graph(),
        OverlayWriter(overlay_path, _FRAME_RATE) as overlay,
        GraphRunner("demo") as graph,
    ):
        yield CellDemo(graph, scenario_name, overlay)
    print(f"overlay: {overlay_path.resolve()}")
