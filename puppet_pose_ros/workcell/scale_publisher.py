"""Publishes the speed scale at a fixed rate, on a thread that no input can block."""

import threading
import time
from collections import deque
from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Float64, Header

from puppet_pose.workcell.separation_result import Fault, Reason, SeparationResult
from puppet_pose_ros.msg import Separation
from puppet_pose_ros.workcell.messages import separation_to_message

_PERIOD = 0.02
_TOPIC = "speed_scale"
_ECHO_HISTORY_LENGTH = 50


class ScalePublisher:
    """Publishes `speed_scale` and `separation`, and notices another publisher of the scale."""

    def __init__(
        self, node: Node, frame: str, compute_result: Callable[[float], SeparationResult]
    ) -> None:
        """`compute_result` receives the time of the node's clock."""
        self._node, self._frame, self._compute_result = node, frame, compute_result
        self.result = SeparationResult(0.0, Reason.STARTING)
        self.publisher_count = 1
        self._scale = node.create_publisher(Float64, _TOPIC, 1)
        self._separation = node.create_publisher(Separation, "separation", 1)
        self._expected_echoes: deque[float] = deque(maxlen=_ECHO_HISTORY_LENGTH)
        self._echo_subscription = None
        self._has_foreign_message = False
        self._lock, self._is_closed = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._publish_periodically, daemon=True)

    def start_thread(self) -> None:
        """Start publishing."""
        self._thread.start()

    def close(self) -> None:
        """Stop publishing."""
        self._is_closed.set()
        self._thread.join()

    def publish_result(self) -> None:
        """Compute and publish one result."""
        with self._lock:
            clock_time = self._node.get_clock().now()
            self.result = result = self._compute_result(clock_time.nanoseconds / 1e9)
            self._expected_echoes.append(result.speed_scale)
            self._scale.publish(Float64(data=result.speed_scale))
            if self._separation.get_subscription_count():
                header = Header(stamp=clock_time.to_msg(), frame_id=self._frame)
                self._separation.publish(separation_to_message(header, result))

    def check_publishers(self) -> Fault | None:
        """Return a fault if another publisher has sent a scale.

        A killed process stays in the graph for 20 s, so being listed there is not enough.
        """
        node = self._node
        self.publisher_count = node.count_publishers(self._scale.topic_name)
        if self.publisher_count > 1 and self._echo_subscription is None:
            self._expected_echoes.clear()
            self._expected_echoes.extend([self.result.speed_scale] * 2)
            self._echo_subscription = node.create_subscription(
                Float64, _TOPIC, self._match_echo, qos_profile_sensor_data
            )
        elif self.publisher_count <= 1 and self._echo_subscription is not None:
            node.destroy_subscription(self._echo_subscription)
            self._echo_subscription, self._has_foreign_message = None, False
        if not self._has_foreign_message:
            return None
        detail = f"Another node also publishes {self._scale.topic_name}. Stop it, or remap it."
        return Fault(Reason.DUPLICATE_PUBLISHER, detail)

    def _match_echo(self, message: Float64) -> None:
        with self._lock:
            if message.data in self._expected_echoes:
                self._expected_echoes.remove(message.data)
            else:
                self._has_foreign_message = True

    def _publish_periodically(self) -> None:
        deadline = time.monotonic()
        while not self._is_closed.wait(max(deadline - time.monotonic(), 0.0)):
            if not self._node.context.ok():
                return
            self.publish_result()
            deadline = max(deadline + _PERIOD, time.monotonic())
