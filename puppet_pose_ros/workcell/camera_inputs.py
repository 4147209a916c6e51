"""Carries one camera's topics to the monitor, on worker threads."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any

from builtin_interfaces.msg import Time
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header

from puppet_pose.errors import InputError
from puppet_pose.image.depth_pairing import check_depth_alignment
from puppet_pose.image.frame import Frame
from puppet_pose.image.message_decoding import decode_depth, decode_image
from puppet_pose.input_settings import InputSettings
from puppet_pose.interaction.gestures import GestureRecognizer, GestureSettings
from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.input_watchdog import InputFaultError, InputWatchdog, MessageTiming
from puppet_pose.workcell.separation_monitor import SeparationMonitor
from puppet_pose.workcell.separation_result import Reason
from puppet_pose_ros.conversions.pose_messages import pose_from_message
from puppet_pose_ros.conversions.stamps import stamp_to_nanoseconds
from puppet_pose_ros.msg import UpperBodyPoseArray
from puppet_pose_ros.node_support.latest_item_worker import LatestItemWorker
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding
from puppet_pose_ros.subscribers.adaptive_qos import AdaptiveQosSubscription
from puppet_pose_ros.subscribers.camera_info import CameraInfoSubscriber
from puppet_pose_ros.subscribers.camera_topics import subscribe_to_depth, subscribe_to_images
from puppet_pose_ros.subscribers.stamp_age import StampAgeMonitor
from puppet_pose_ros.subscribers.transform_lookup import TransformLookup
from puppet_pose_ros.workcell.robot_source import RobotSource

_MAX_IMAGE_BYTES, _MAX_POSES_BYTES = 40_000_000, 300_000
"""A 4K image with four channels, and about 200 people. Deserializing blocks the other threads."""

type _Callback = Callable[[Any], None]


@dataclass(frozen=True, kw_only=True)
class MonitorSession:
    """The monitor, and what the inputs of all cameras share."""

    node: Node
    monitor: SeparationMonitor
    lock: threading.Lock
    """Held during every call to `monitor`, except `compute_result` and `pop_events`."""
    transforms: TransformLookup
    robot: RobotSource
    input_settings: ParameterBinding[InputSettings]
    gesture_settings: ParameterBinding[GestureSettings]

    def update_robot(self) -> None:
        """Give the monitor the robot's latest TF. The caller holds `lock`."""
        watchdog, frame = self.monitor.robot_watchdog, self.monitor.settings.frame
        try:
            stamp = self.transforms.get_latest_stamp(frame, self.robot.get_model().frames)
            timing = _create_timing(
                stamp, self.node.get_clock().now().nanoseconds, time.monotonic()
            )
            if watchdog.last_timing is None or timing.stamp != watchdog.last_timing.stamp:
                capsules = self.robot.compute_capsules(frame, stamp, max_age=0.0)
                self.monitor.update_robot(capsules, timing)
        except InputError as error:
            reason = None if watchdog.last_timing else Reason.STARTING
            watchdog.record_error(time.monotonic(), str(error), reason)


class CameraInputs:
    """The node reads the camera itself, so that it does not depend on the tracker's word."""

    def __init__(
        self,
        session: MonitorSession,
        name: str,
        cleanup: ExitStack,
        *,
        compressed: bool,
        on_poses: Callable[[Time], None],
    ) -> None:
        self._session, self._name, self._on_poses = session, name, on_poses
        node, channel, prefix = (
            session.node,
            session.monitor.channels[name],
            f"{name}/" * bool(name),
        )
        self._image_format: tuple[tuple[int, int], str] | None = None
        """The size and the frame_id of the last color image."""
        self._gestures = GestureRecognizer(session.gesture_settings.current)
        self._stamp_ages = StampAgeMonitor()
        self._cleanup = cleanup
        self._subscriptions: list[AdaptiveQosSubscription] = []
        camera_info = CameraInfoSubscriber(node, f"{prefix}camera_info", f"{prefix}image")
        self._camera_info = cleanup.enter_context(closing(camera_info))
        self._add_input(
            lambda callback: subscribe_to_images(
                node, callback, compressed=compressed, topic=f"{prefix}image", raw=True
            ),
            self._process_image,
            channel.image,
            _MAX_IMAGE_BYTES,
        )
        self._add_input(
            lambda callback: AdaptiveQosSubscription(
                node, UpperBodyPoseArray, f"{prefix}poses", callback, raw=True
            ),
            self._process_poses,
            channel.tracker,
            _MAX_POSES_BYTES,
        )
        if session.monitor.settings.use_depth:
            self._add_input(
                lambda callback: subscribe_to_depth(
                    node, callback, compressed=compressed, topic=f"{prefix}depth", raw=True
                ),
                self._process_depth,
                channel.depth,
                _MAX_IMAGE_BYTES,
            )

    def get_error_messages(self) -> list[str]:
        """Return why messages do not arrive, or arrive late."""
        advice = " (a RealSense driver needs align_depth.enable:=true)"
        messages = [subscription.get_error_message() for subscription in self._subscriptions]
        messages.append(self._stamp_ages.get_error_message())
        return [message + advice * ("aligned_depth" in message) for message in messages if message]

    def _add_input(
        self,
        subscribe: Callable[[_Callback], AdaptiveQosSubscription],
        process_message: Callable[[Any, MessageTiming], None],
        watchdog: InputWatchdog,
        max_size: int,
    ) -> None:
        clock = self._session.node.get_clock()

        def process_item(item: tuple[bytes, type, int, float]) -> None:
            data, message_type, clock_time, now = item
            try:
                if len(data) > max_size:
                    raise InputError(
                        f"A message from {watchdog.name} has {len(data)} bytes, and the limit is "
                        f"{max_size}."
                    )
                message = deserialize_message(data, message_type)
                process_message(message, _create_timing(message.header.stamp, clock_time, now))
            except Exception as error:  # The worker must survive, and the robot must stop.
                watchdog.record_exception(now, error)

        def submit_message(data: bytes) -> None:
            item = data, subscription.message_type, clock.now().nanoseconds, time.monotonic()
            worker.submit_item(item)

        worker = self._cleanup.enter_context(closing(LatestItemWorker(process_item)))
        subscription = self._cleanup.enter_context(closing(subscribe(submit_message)))
        self._subscriptions.append(subscription)

    def _process_image(self, message: Any, timing: MessageTiming) -> None:
        session = self._session
        self._stamp_ages.record_age(timing.age)
        image, channels = decode_image(message)
        frame = Frame(image, channels=channels)
        self._image_format = (frame.width, frame.height), message.header.frame_id
        geometry = self._get_geometry(message.header, (frame.width, frame.height))
        with session.lock:
            if not session.monitor.settings.use_depth:
                session.update_robot()
            session.monitor.update_image(frame, geometry, timing, self._name)

    def _process_depth(self, message: Any, timing: MessageTiming) -> None:
        if self._image_format is None:
            return  # The color image's watchdog reports the fault.
        session, (size, frame_id) = self._session, self._image_format
        check_depth_alignment(frame_id, message.header.frame_id, session.input_settings.current)
        depth = decode_depth(message, session.input_settings.current)
        geometry = self._get_geometry(Header(stamp=message.header.stamp, frame_id=frame_id), size)
        with session.lock:
            session.update_robot()
            session.monitor.update_depth(depth, geometry, timing, self._name)

    def _process_poses(self, message: UpperBodyPoseArray, timing: MessageTiming) -> None:
        if self._image_format is None:
            return
        session, monitor = self._session, self._session.monitor
        geometry = self._get_geometry(message.header, self._image_format[0])
        poses = [pose_from_message(person) for person in message.people]
        with session.lock:
            monitor.update_poses(poses, geometry, timing, self._name, watching=message.watching)
            if monitor.settings.hold_on_raised_hand:
                self._gestures.settings = session.gesture_settings.current
                gestures = self._gestures.update(poses, timing.stamp, geometry.cell_from_camera)
                monitor.update_gestures(gestures, self._name)
        self._on_poses(message.header.stamp)

    def _get_geometry(self, header: Header, size: tuple[int, int]) -> CameraGeometry:
        session, settings = self._session, self._session.monitor.settings
        try:
            camera = self._camera_info.get_camera(size, session.input_settings.current)
        except InputError as error:
            raise InputFaultError(Reason.CAMERA_UNCALIBRATED, str(error)) from None
        try:
            transform = session.transforms.lookup_transform(
                settings.frame, header.frame_id, header.stamp, max_age=settings.input_timeout
            )
        except InputError as error:
            detail = f"{error} Publish the camera's pose, or set camera_pose."
            raise InputFaultError(Reason.CAMERA_UNPLACED, detail) from None
        return CameraGeometry(camera, size, transform)


def _create_timing(stamp: Time, clock_nanoseconds: int, now: float) -> MessageTiming:
    nanoseconds = stamp_to_nanoseconds(stamp)
    return MessageTiming(nanoseconds / 1e9, (clock_nanoseconds - nanoseconds) / 1e9, now)
