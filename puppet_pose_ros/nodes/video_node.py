"""Publishes a recording, or a camera that OpenCV can open, as a camera driver would."""

import itertools
import math
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
from rclpy.node import Node
from sensor_msgs import msg
from std_msgs.msg import Header

from puppet_pose.arrays import Image
from puppet_pose.camera import create_pinhole_camera
from puppet_pose.downloads import fetch_demo_clip
from puppet_pose.errors import InputError, PuppetPoseError
from puppet_pose.files.recorded_frame import Recording
from puppet_pose.files.recordings import open_recording
from puppet_pose.settings import Settings, declare_setting
from puppet_pose_ros.conversions.image_messages import camera_to_message, image_to_message
from puppet_pose_ros.node_support.lifecycle_node import create_steady_timer
from puppet_pose_ros.node_support.parameter_binding import ParameterBinding, check_parameter_names

MAX_BOUNCE_BYTES = 1_000_000_000

type TimedImage = tuple[float, Image]
"""The seconds since the previous image, and an image."""


@dataclass(frozen=True, kw_only=True)
class VideoSettings(Settings):
    source: str = declare_setting(
        "demo", "A video, a directory of images, a camera's index, or demo.", live=False
    )
    loop: bool = declare_setting(False, "Restart a recording when it ends.", live=False)
    bounce: bool = declare_setting(
        False, "Keep up to 1 GB of images in memory, and play them forward and back.", live=False
    )
    max_fps: float = declare_setting(
        0.0, "Skip images to stay under this rate; 0 skips none.", limits=(0, 1000), live=False
    )
    max_side: int = declare_setting(
        0, "Shrink images to this many pixels a side; 0 does not.", limits=(0, 16384), live=False
    )
    frame_id: str = declare_setting("camera_optical_frame", "The images' TF frame.", live=False)
    field_of_view: float = declare_setting(
        0.0,
        "The horizontal field of view in degrees, for camera_info; 0 publishes none.",
        limits=(0, 170),
        live=False,
    )


class VideoNode(Node):
    """It starts to play when it has a subscriber, and exits when the recording ends."""

    def __init__(self) -> None:
        super().__init__("video_node")
        self._settings = ParameterBinding(self, VideoSettings).current
        check_parameter_names(self)
        source = self._settings.source
        self._source = str(fetch_demo_clip()) if source == "demo" else source
        self._image_publisher = self.create_publisher(msg.Image, "image", 2)
        self._info_publisher = self.create_publisher(msg.CameraInfo, "camera_info", 2)
        self._stop_event = threading.Event()
        self._error: PuppetPoseError | None = None
        self._thread = threading.Thread(target=self._play_images, daemon=True)
        self._thread.start()
        create_steady_timer(self, 0.2, self._exit_if_finished)

    def destroy_node(self) -> None:
        self._stop_event.set()
        self._thread.join()
        super().destroy_node()

    def _exit_if_finished(self) -> None:
        if not self._thread.is_alive():
            raise self._error or SystemExit(0)

    def _play_images(self) -> None:
        due_time = None
        try:
            for interval, image in self._iterate_images():
                while due_time is None and not self._image_publisher.get_subscription_count():
                    if self._stop_event.wait(0.05):
                        return
                now = time.monotonic()
                # After a delay, continue from now instead of publishing a burst.
                due_time = now if due_time is None else max(due_time + interval, now - interval / 2)
                if self._stop_event.wait(max(0, due_time - now)):
                    return
                self._publish_image(image)
        except PuppetPoseError as error:
            self._error = error

    def _iterate_images(self) -> Iterator[TimedImage]:
        if self._settings.bounce:
            images: list[TimedImage] = []
            for interval, image in self._read_recording():
                images.append((interval, image))
                if len(images) * image.nbytes > MAX_BOUNCE_BYTES:
                    raise InputError(
                        f"{self._source} exceeds the {MAX_BOUNCE_BYTES} bytes that bounce keeps "
                        "in memory: use loop, or a smaller max_side"
                    )
            yield from itertools.cycle(images + images[-2:0:-1])
        yield from self._read_recording()
        while self._settings.loop:
            yield from self._read_recording()

    def _read_recording(self) -> Iterator[TimedImage]:
        with open_recording(self._source) as recording:
            for interval, image in _limit_rate(recording, self._settings.max_fps):
                # A camera sets its own rate, and waiting would fill its buffer with old images.
                yield (
                    interval if recording.files else 0.0,
                    _limit_size(image, self._settings.max_side),
                )
            for warning in recording.report.format_warnings():
                self.get_logger().warning(warning)

    def _publish_image(self, image: Image) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._settings.frame_id)
        if self._settings.field_of_view:
            size = (image.shape[1], image.shape[0])
            camera = create_pinhole_camera(*size, self._settings.field_of_view)
            self._info_publisher.publish(camera_to_message(camera, size, header))
        try:
            self._image_publisher.publish(image_to_message(image, "bgr8", header))
        except RuntimeError as error:
            # On an overloaded CPU, Fast DDS sometimes refuses a large reliable message.
            self.get_logger().warning(f"dropped an image: {error}", throttle_duration_sec=10)


def _limit_rate(recording: Recording, max_fps: float) -> Iterator[TimedImage]:
    stride = max(1, math.ceil(recording.fps / max_fps - 0.01)) if max_fps else 1
    previous_stamp = None
    for frame in itertools.islice(recording, None, None, stride):
        interval = (
            stride / recording.fps if previous_stamp is None else frame.stamp - previous_stamp
        )
        yield max(0, interval), frame.image
        previous_stamp = frame.stamp


def _limit_size(image: Image, max_side: int) -> Image:
    factor = max_side / max(image.shape[:2])
    if not 0 < factor < 1:
        return image
    size = [max(1, round(side * factor)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
