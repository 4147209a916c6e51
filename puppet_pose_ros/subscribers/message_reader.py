"""Subscriptions that a thread reads directly, without the executor.

rclpy's executor rebuilds its wait set from all of a node's entities for each message. That costs
more CPU time than the optical flow of one frame.
"""

from collections.abc import Sequence
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile


class _ExcludedCallbackGroup(ReentrantCallbackGroup):
    """The executor does not wait on this group's entities."""

    def can_execute(self, entity: object) -> bool:
        return False


class MessageReader:
    """Reads `topics`, each a message type and a name. Only one thread may read at a time."""

    def __init__(self, node: Node, topics: Sequence[tuple[type, str]], qos: QoSProfile) -> None:
        self._node = node
        group = _ExcludedCallbackGroup()
        self.subscriptions = [
            node.create_subscription(*topic, lambda _: None, qos, callback_group=group)
            for topic in topics
        ]
        # `rclpy.wait_for_message` uses this class in the same way, but subscribes for each message.
        self._wait_set = rclpy_implementation.WaitSet(
            len(topics), 0, 0, 0, 0, 0, node.context.handle
        )

    def read_message(self, timeout: float = 0) -> Any | None:
        """Return the next message, or None if none arrives within `timeout` seconds."""
        if timeout > 0:
            self._wait_set.clear_entities()
            for subscription in self.subscriptions:
                self._wait_set.add_subscription(subscription.handle)
            self._wait_set.wait(round(timeout * 1e9))
        for subscription in self.subscriptions:
            if taken := subscription.handle.take_message(subscription.msg_type, False):
                return taken[0]
        return None

    def close(self) -> None:
        self._wait_set.destroy_when_not_in_use()
        for subscription in self.subscriptions:
            self._node.destroy_subscription(subscription)
