"""Publishes the tracked people as ROS4HRI bodies (REP-155)."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from std_msgs.msg import Header

from puppet_pose.image.message_decoding import decode_image
from puppet_pose.interaction.gestures import GestureRecognizer, GestureSettings
from puppet_pose.pose import Pose
from puppet_pose_ros.interaction.hri_body import BODIES_NAMESPACE, HRI_QOS, HriBody
from puppet_pose_ros.interaction.optional_messages import import_messages
from puppet_pose_ros.interaction.pose_consumer_node import PoseConsumerNode
from puppet_pose_ros.node_support.diagnostics import DiagnosticReport
from puppet_pose_ros.node_support.input_statistics import InputStatistics
from puppet_pose_ros.node_support.lifecycle_node import create_steady_timer
from puppet_pose_ros.node_support.node_settings import CameraSettings
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding
from puppet_pose_ros.subscribers.adaptive_qos import AdaptiveQosSubscription
from puppet_pose_ros.subscribers.camera_topics import subscribe_to_images
from puppet_pose_ros.tracking.body_frames import BodyFrameBroadcaster

_ID_PREFIX = "p"
"""An id is part of a topic name, so it must start with a letter."""
_POSE_TIMEOUT = 1.0
_BUFFERED_IMAGE_COUNT = 8


class Ros4hriNode(PoseConsumerNode):
    def __init__(self) -> None:
        super().__init__("ros4hri_node")
        self._messages = import_messages("hri_msgs", "NormalizedRegionOfInterest2D")
        self._is_compressed = ParameterBinding(self, CameraSettings).current.compressed
        self._gesture_settings = ParameterBinding(self, GestureSettings)
        self._recognizer = GestureRecognizer()
        self._broadcaster = BodyFrameBroadcaster(self, _ID_PREFIX)
        self._tracked_publisher = self.create_publisher(
            self._messages.IdsList, f"{BODIES_NAMESPACE}/tracked", HRI_QOS
        )
        self._bodies: dict[str, HriBody] = {}
        self._image_subscription: AdaptiveQosSubscription | None = None
        self._image_statistics = InputStatistics(self, "an image")
        self._images: deque[Any] = deque(maxlen=_BUFFERED_IMAGE_COUNT)
        self._image_size: tuple[int, int] | None = None
        self._is_size_current = False
        self._pending_crops: tuple[Header, dict[str, Pose]] | None = None
        self.start_node()

    def has_subscribers(self) -> bool:
        # A body's topic can have a subscriber before the body exists.
        return any(
            name.startswith(f"{BODIES_NAMESPACE}/") and self.count_subscribers(name)
            for name, _ in self.get_topic_names_and_types()
        )

    def open_inputs(self, cleanup: ExitStack) -> None:
        timer = create_steady_timer(self, _POSE_TIMEOUT / 2, self._check_pose_timeout)
        cleanup.callback(self.destroy_timer, timer)
        cleanup.callback(self._remove_all_bodies)

    def process_poses(self, header: Header, poses: Sequence[Pose], stamp: float) -> None:
        body_ids = self._broadcaster.publish_transforms(header, poses)
        poses_by_id = dict(zip(body_ids, poses, strict=True))
        self._update_bodies(header, body_ids)
        gesturing = {
            body_id: pose
            for body_id, pose in poses_by_id.items()
            if self._bodies[body_id].has_subscribers("gesture")
        }
        self._recognizer.settings = self._gesture_settings.current
        gestures = self._recognizer.update(list(gesturing.values()), stamp)
        for body_id, pose in gesturing.items():
            self._bodies[body_id].publish_gesture(header, gestures[pose.id])
        if self._image_size:
            for body_id, pose in poses_by_id.items():
                self._bodies[body_id].publish_keypoints(header, pose, self._image_size)
        if self._has_body_subscribers("cropped"):
            self._pending_crops = (header, poses_by_id)
            self._publish_crops()

    def update_diagnostics(self, report: DiagnosticReport) -> None:
        super().update_diagnostics(report)
        report.values["bodies"] = len(self._bodies)
        if self._image_subscription:
            error = self._image_statistics.error_message
            report.warnings += filter(None, [error or self._image_subscription.get_error_message()])

    def _has_body_subscribers(self, *names: str) -> bool:
        return any(body.has_subscribers(name) for body in self._bodies.values() for name in names)

    def _update_bodies(self, header: Header, body_ids: Sequence[str]) -> None:
        for body_id in self._bodies.keys() - body_ids:
            self._bodies.pop(body_id).close()
        for body_id in body_ids - self._bodies.keys():
            self._bodies[body_id] = HriBody(self, self._messages, body_id)
            self._is_size_current = False  # A camera that changed its resolution gives new bodies.
        self._tracked_publisher.publish(self._messages.IdsList(header=header, ids=body_ids))
        self._update_image_subscription()

    def _update_image_subscription(self) -> None:
        """Receive images only for the crops, and once for the size that normalizes coordinates."""
        needs_images = self._has_body_subscribers("cropped") or (
            not self._is_size_current and self._has_body_subscribers("roi", "skeleton2d")
        )
        if needs_images and not self._image_subscription:
            self._image_subscription = subscribe_to_images(
                self, self._receive_image, compressed=self._is_compressed
            )
        elif self._image_subscription and not needs_images:
            self._image_subscription.close()
            self._image_subscription = self._pending_crops = None
            self._images.clear()

    def _receive_image(self, message: Any) -> None:
        with self._image_statistics.guard_processing(time.monotonic()):
            if not self._is_size_current:
                height, width = decode_image(message)[0].shape[:2]
                self._image_size, self._is_size_current = (width, height), True
            self._images.append(message)
            self._publish_crops()

    def _publish_crops(self) -> None:
        """Publish the crops once both the poses and their image have arrived, in either order."""
        if not self._pending_crops:
            return
        header, poses_by_id = self._pending_crops
        matches = [image for image in self._images if image.header.stamp == header.stamp]
        if matches:
            self._pending_crops = None
            image, channels = decode_image(matches[-1])
            for body_id in poses_by_id.keys() & self._bodies.keys():
                self._bodies[body_id].publish_crop(header, poses_by_id[body_id], image, channels)

    def _check_pose_timeout(self) -> None:
        if self._bodies and time.monotonic() - self.receive_time > _POSE_TIMEOUT:
            self._remove_all_bodies()

    def _remove_all_bodies(self) -> None:
        self._update_bodies(Header(stamp=self.get_clock().now().to_msg()), [])
