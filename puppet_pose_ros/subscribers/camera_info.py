"""The camera's calibration, from `camera_info`."""

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo

from puppet_pose.camera import Camera
from puppet_pose.errors import InputError
from puppet_pose.image.message_decoding import decode_camera
from puppet_pose.input_settings import InputSettings
from puppet_pose_ros.subscribers.adaptive_qos import AdaptiveQosSubscription


class CameraInfoSubscriber:
    """Keeps the last `camera_info`, so a driver needs to publish it only once."""

    def __init__(self, node: Node, topic: str = "camera_info", image_topic: str = "image") -> None:
        self._topic, self._image_topic = map(node.resolve_topic_name, (topic, image_topic))
        self._message: CameraInfo | None = None
        self._subscription = AdaptiveQosSubscription(node, CameraInfo, topic, self._store_message)

    def get_camera(self, image_size: tuple[int, int], settings: InputSettings) -> Camera:
        """Return the calibration for images of this width and height, or raise `InputError`.

        It is the same object for as long as the calibration does not change.
        """
        if self._message is None:
            raise InputError(f"no message has arrived on {self._topic}")
        try:
            return decode_camera(self._message, image_size, settings, self._image_topic)
        except InputError as error:
            raise InputError(f"{self._topic} cannot be used: {error}") from error

    def close(self) -> None:
        self._subscription.close()

    def _store_message(self, message: CameraInfo) -> None:
        self._message = message
