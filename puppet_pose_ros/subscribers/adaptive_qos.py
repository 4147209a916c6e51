"""A subscription that uses the quality of service that its publisher offers.

A best-effort subscriber loses most large images, and a reliable one receives nothing from a
best-effort camera, so no fixed choice is right.
"""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from puppet_pose_ros.node_support.lifecycle_node import create_steady_timer

MESSAGE_TIMEOUT = 2.0
"""Seconds without a message after which an input counts as missing."""
_GRAPH_POLL_PERIOD = 0.5

type TypedTopic = tuple[type, str]


class AdaptiveQosSubscription:
    """Keeps only the latest message, and adapts to publishers that start late or restart.

    While `topic` has no publisher, it uses the first of `alternatives` that has one. With `raw`,
    the callback receives serialized bytes of the current `message_type`.
    """

    def __init__(
        self,
        node: Node,
        message_type: type,
        topic: str,
        callback: Callable[[Any], None],
        *,
        raw: bool = False,
        alternatives: Sequence[TypedTopic] = (),
    ) -> None:
        self._node, self._callback, self._raw = node, callback, raw
        self._candidates = [(message_type, topic), *alternatives]
        self.message_type, self._topic, self._qos = message_type, topic, QoSProfile(depth=1)
        self._offers: dict[bytes, QoSProfile] = {}
        self._receive_time = self._graph_change_time = -math.inf
        self._subscription = self._create_subscription()
        self._timer = create_steady_timer(node, _GRAPH_POLL_PERIOD, self._match_publishers)
        self._match_publishers()

    @property
    def has_publisher(self) -> bool:
        return bool(self._offers)

    def get_error_message(self) -> str | None:
        """Return why no messages arrive, or None if they do."""
        if time.monotonic() - self._receive_time < MESSAGE_TIMEOUT:
            return None
        topic, expected_type = self._subscription.topic_name, self.message_type.__name__
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        types = {publisher.topic_type.rpartition("/")[2] for publisher in publishers}
        if not types:
            return f"nothing publishes {topic}"
        if expected_type in types:
            return f"{topic} is silent"
        return f"{topic} is {min(types)}, not {expected_type}"

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        self._node.destroy_subscription(self._subscription)

    def _create_subscription(self) -> Any:
        return self._node.create_subscription(
            self.message_type, self._topic, self._receive_message, self._qos, raw=self._raw
        )

    def _receive_message(self, message: Any) -> None:
        self._receive_time = time.monotonic()
        self._callback(message)

    def _find_offers(self) -> tuple[TypedTopic, dict[bytes, QoSProfile]]:
        """Return the first candidate that has publishers, and their QoS by endpoint id."""
        for message_type, topic in self._candidates:
            if offers := {
                bytes(publisher.endpoint_gid): publisher.qos_profile
                for publisher in self._node.get_publishers_info_by_topic(topic)
                if publisher.topic_type.endswith(f"/{message_type.__name__}")
            }:
                return (message_type, topic), offers
        return self._candidates[0], {}

    def _match_publishers(self) -> None:
        candidate, offers = self._find_offers()
        # A killed publisher stays listed for 20 s, so a new publisher takes precedence.
        new_offers = [qos for gid, qos in offers.items() if gid not in self._offers]
        now = time.monotonic()
        has_changed = offers.keys() != self._offers.keys()
        if has_changed:
            self._offers, self._graph_change_time = offers, now
        is_silent = now - max(self._receive_time, self._graph_change_time) > MESSAGE_TIMEOUT
        if not (offers and (has_changed or is_silent)):
            return
        qos = _get_compatible_qos(new_offers or list(offers.values()))
        if (candidate, qos) != ((self.message_type, self._topic), self._qos):
            self._node.destroy_subscription(self._subscription)
            (self.message_type, self._topic), self._qos = candidate, qos
            self._subscription = self._create_subscription()
            self._node.get_logger().info(
                f"subscribed to {self._subscription.topic_name}: {qos.reliability.short_key}"
            )


def _get_compatible_qos(offers: list[QoSProfile]) -> QoSProfile:
    """Return the strongest QoS that is compatible with all these publishers."""
    qos = QoSProfile(depth=1)
    if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos
