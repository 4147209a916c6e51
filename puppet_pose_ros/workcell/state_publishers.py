"""The monitor's events and state, on topics, in the log and in the event file."""

import time
from pathlib import Path

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from puppet_pose.errors import InputError
from puppet_pose.workcell.event_log import EventFile
from puppet_pose.workcell.separation_monitor import SeparationMonitor
from puppet_pose.workcell.separation_result import SeparationResult
from puppet_pose_ros.msg import CellEvent, CellPersonArray, CellStatus, ObstacleArray
from puppet_pose_ros.workcell.markers import CellMarkers
from puppet_pose_ros.workcell.messages import (
    event_to_message,
    obstacles_to_message,
    people_to_message,
)


class StatePublishers:
    """Creates a message only while its topic has a subscriber. Events are kept for late ones."""

    def __init__(self, node: Node, monitor: SeparationMonitor) -> None:
        self._node, self._monitor, self._frame = node, monitor, monitor.settings.frame
        self.file_error = ""
        """Why the last event could not be written."""
        path = monitor.settings.event_file
        self._event_file = EventFile(Path(path).expanduser()) if path else None
        self._cell_markers = CellMarkers(monitor)
        event_qos = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._events = node.create_publisher(CellEvent, "cell_events", event_qos)
        self._status = node.create_publisher(CellStatus, "cell_status", 1)
        self._obstacles = node.create_publisher(ObstacleArray, "obstacles", 1)
        self._people = node.create_publisher(CellPersonArray, "cell_people", 10)
        self._markers = node.create_publisher(MarkerArray, "cell_markers", 1)

    def publish_events(self) -> None:
        """Report the events since the last call."""
        for event in self._monitor.pop_events():
            try:
                if self._event_file:
                    self._event_file.append_event(event)
                self.file_error = ""
            except InputError as error:
                self.file_error = str(error)
            self._node.get_logger().info(event.format_message())
            self._events.publish(event_to_message(self._frame, event))

    def publish_people(self, stamp: Time) -> None:
        """Publish the fused people after the poses with `stamp`."""
        if self._people.get_subscription_count():
            header = Header(stamp=stamp, frame_id=self._frame)
            self._people.publish(people_to_message(header, self._monitor.people))

    def publish_state(self, result: SeparationResult) -> None:
        """Publish the status, the obstacles and the markers."""
        monitor = self._monitor
        header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=self._frame)
        if self._status.get_subscription_count():
            status = CellStatus(
                header=header,
                is_collaborative=result.is_collaborative,
                is_held=monitor.is_held,
                operator_id=result.operator_id,
                boundary_distance=result.boundary_distance,
                failed_cameras=list(monitor.get_camera_faults(time.monotonic())),
            )
            self._status.publish(status)
        if self._obstacles.get_subscription_count():
            self._obstacles.publish(obstacles_to_message(header, monitor.obstacles))
        if self._markers.get_subscription_count():
            self._markers.publish(self._cell_markers.create_message(header, result))
