"""Stamps as numbers. `rclpy.time.Time` raises on a negative stamp, and this does not."""

from builtin_interfaces.msg import Time
from rclpy.node import Node


def stamp_to_nanoseconds(stamp: Time) -> int:
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)


def compute_stamp_age(node: Node, stamp: Time) -> float:
    """Return the seconds from `stamp` to now, on the node's clock."""
    return float(node.get_clock().now().nanoseconds - stamp_to_nanoseconds(stamp)) / 1e9
