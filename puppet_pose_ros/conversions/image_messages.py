"""Images and calibrations as messages. `puppet_pose.image.message_decoding` reads them."""

import numpy as np
from cv_bridge import CvBridge
from sensor_msgs import msg
from std_msgs.msg import Header

from puppet_pose.arrays import Image
from puppet_pose.camera import Camera

_BRIDGE = CvBridge()


def image_to_message(image: Image, encoding: str, header: Header | None = None) -> msg.Image:
    # Given an encoding, cv_bridge checks it in its compiled part, which fails under another NumPy
    # or OpenCV than it was built for. Without one, it runs only Python.
    message = _BRIDGE.cv2_to_imgmsg(image, header=header)
    message.encoding = encoding
    return message


def camera_to_message(camera: Camera, size: tuple[int, int], header: Header) -> msg.CameraInfo:
    """Return the calibration of a camera without distortion. `size` is width and height."""
    return msg.CameraInfo(
        header=header,
        width=size[0],
        height=size[1],
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=(camera.matrix @ np.eye(3, 4)).ravel(),
    )
