"""Subscriptions to color and depth images, raw or compressed."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from puppet_pose_ros.subscribers.adaptive_qos import AdaptiveQosSubscription, TypedTopic


def subscribe_to_images(
    node: Node,
    callback: Callable[[Any], None],
    *,
    compressed: bool,
    topic: str = "image",
    raw: bool = False,
) -> AdaptiveQosSubscription:
    """Subscribe to `topic`, or with `compressed` to its compressed form.

    A topic whose resolved name ends with "compressed" is read as compressed in any case.
    """
    name = node.resolve_topic_name(topic)
    candidates: list[TypedTopic] = [(Image, topic)]
    if name.endswith("compressed"):
        candidates = [(CompressedImage, topic)]
    elif compressed:
        # image_transport uses the first name. usb_cam's launch file remaps it to the second.
        names = [f"{name}/compressed", f"{name.removesuffix('_raw')}_compressed"]
        candidates = [(CompressedImage, each) for each in names]
    return AdaptiveQosSubscription(
        node, *candidates[0], callback, raw=raw, alternatives=candidates[1:]
    )


def subscribe_to_depth(
    node: Node,
    callback: Callable[[Any], None],
    *,
    compressed: bool,
    topic: str = "depth",
    raw: bool = False,
) -> AdaptiveQosSubscription:
    """Subscribe to `topic` or to its compressedDepth, whichever has a publisher.

    If both have one, `compressed` selects compressedDepth.
    """
    name = node.resolve_topic_name(topic)
    candidates: list[TypedTopic] = [(Image, topic), (CompressedImage, f"{name}/compressedDepth")]
    if name.endswith(("compressedDepth", "/zstd")):
        candidates = [(CompressedImage, topic)]
    elif compressed:
        candidates.reverse()
    return AdaptiveQosSubscription(
        node, *candidates[0], callback, raw=raw, alternatives=candidates[1:]
    )


def list_image_topics(node: Node) -> list[str]:
    """Return the raw image topics that have a publisher, except the trackers' own outputs."""
    return sorted(
        name
        for name, types in node.get_topic_names_and_types()
        if "sensor_msgs/msg/Image" in types
        and not name.endswith("/debug_image")
        and node.count_publishers(name)
    )
