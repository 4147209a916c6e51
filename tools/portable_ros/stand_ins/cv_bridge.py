"""A stand-in for the part of ROS 2's cv_bridge that needs no compiled code."""

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header

_TYPE_NAMES = {"u": "U", "i": "S", "f": "F"}


class CvBridge:
    def cv2_to_imgmsg(
        self, cvim: np.ndarray, encoding: str = "passthrough", header: Header | None = None
    ) -> Image:
        if not isinstance(cvim, np.ndarray):
            raise TypeError("Your input type is not a numpy array")
        if encoding != "passthrough":
            # Upstream checks an encoding in its compiled part, which NumPy 2 breaks on Jazzy.
            raise ImportError("the stand-in for cv_bridge has no compiled part")
        height, width, channel_count = np.atleast_3d(cvim).shape
        message = Image(
            header=header or Header(),
            height=height,
            width=width,
            encoding=f"{8 * cvim.itemsize}{_TYPE_NAMES[cvim.dtype.kind]}C{channel_count}",
            is_bigendian=cvim.dtype.byteorder == ">",
            step=cvim.nbytes // height,
        )
        message.data.frombytes(cvim.tobytes())
        return message
