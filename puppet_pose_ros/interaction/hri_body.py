"""One body's topics under /humans/bodies/<id>/, as REP-155 defines them."""

from collections.abc import Collection
from types import ModuleType
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from puppet_pose.arrays import Floats, Image
from puppet_pose.interaction.gestures import Gesture
from puppet_pose.pose import Pose
from puppet_pose.skeleton import KEYPOINT_NAMES, Joint
from puppet_pose_ros.conversions.image_messages import image_to_message

BODIES_NAMESPACE = "/humans/bodies"
HRI_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""Some versions of libhri subscribe transient-local, and this matches the others as well."""

_ROI_MARGIN = 0.35
"""In torso lengths around the keypoints: enough for the top of the head and the hands."""
_SKELETON_POINT_NAMES = {
    Joint.FACE: "NOSE",
    **{joint: KEYPOINT_NAMES[joint].upper() for joint in list(Joint)[Joint.NECK :]},
}
_GESTURES_BY_PRIORITY = (
    Gesture.WAVING,
    Gesture.BOTH_HANDS_RAISED,
    Gesture.LEFT_HAND_RAISED,
    Gesture.RIGHT_HAND_RAISED,
    Gesture.ARMS_CROSSED,
)


class HriBody:
    """`messages` is the module `hri_msgs.msg`."""

    def __init__(self, node: Node, messages: ModuleType, body_id: str) -> None:
        self._node, self._messages = node, messages
        self._publishers = {
            name: node.create_publisher(
                message_type, f"{BODIES_NAMESPACE}/{body_id}/{name}", HRI_QOS
            )
            for name, message_type in {
                "roi": messages.NormalizedRegionOfInterest2D,
                "cropped": ImageMessage,
                "skeleton2d": messages.Skeleton2D,
                "gesture": messages.Gesture,
            }.items()
        }

    def has_subscribers(self, name: str) -> bool:
        return bool(self._publishers[name].get_subscription_count())

    def close(self) -> None:
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish_keypoints(self, header: Header, pose: Pose, image_size: tuple[int, int]) -> None:
        """Publish `roi` and `skeleton2d`."""
        if self.has_subscribers("roi"):
            (xmin, ymin), (xmax, ymax) = (_compute_roi(pose, image_size) / image_size).tolist()
            confidence = float(pose.confidence.mean())
            self._publishers["roi"].publish(
                self._messages.NormalizedRegionOfInterest2D(
                    header=header, xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax, c=confidence
                )
            )
        if self.has_subscribers("skeleton2d"):
            self._publishers["skeleton2d"].publish(self._create_skeleton(header, pose, image_size))

    def publish_crop(self, header: Header, pose: Pose, image: Image, channels: str) -> None:
        """Publish `cropped` from an image whose color `channels` are "bgr" or "rgb"."""
        size = (image.shape[1], image.shape[0])
        (left, top), (right, bottom) = _compute_roi(pose, size).round().astype(int)
        if self.has_subscribers("cropped") and right > left and bottom > top:
            encoding = "mono8" if image.ndim == 2 else channels + "a" * (image.shape[2] - 3) + "8"
            crop = np.ascontiguousarray(image[top:bottom, left:right])
            self._publishers["cropped"].publish(image_to_message(crop, encoding, header))

    def publish_gesture(self, header: Header, gestures: Collection[Gesture]) -> None:
        """Publish the most specific gesture. The message has no value for "none" but OTHER."""
        name = next((each.name for each in _GESTURES_BY_PRIORITY if each in gestures), "OTHER")
        message_type = self._messages.Gesture
        self._publishers["gesture"].publish(
            message_type(header=header, gesture=getattr(message_type, name))
        )

    def _create_skeleton(self, header: Header, pose: Pose, image_size: tuple[int, int]) -> Any:
        message = self._messages.Skeleton2D(header=header)
        positions = (pose.keypoints + 0.5) / image_size
        clipped = positions.clip(0, 1)
        confidences = np.where((clipped == positions).all(axis=1), pose.confidence, 0.0)
        for joint, name in _SKELETON_POINT_NAMES.items():
            if joint < len(positions):
                point = message.skeleton[getattr(self._messages.Skeleton2D, name)]
                (point.x, point.y), point.c = clipped[joint].tolist(), float(confidences[joint])
        return message


def _compute_roi(pose: Pose, image_size: tuple[int, int]) -> Floats:
    """Return the `(2, 2)` top left and bottom right corners in pixels, clipped to the image."""
    margin = _ROI_MARGIN * pose.scale
    corners = [pose.keypoints.min(axis=0) - margin, pose.keypoints.max(axis=0) + margin]
    roi: Floats = np.clip(corners, 0, image_size)
    return roi
