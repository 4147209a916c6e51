"""Online upper-body pose and head-yaw tracking. Start with `Tracker`."""

from puppet_pose.camera import Camera
from puppet_pose.config import Config
from puppet_pose.detectors.protocol import Detection, Detector, Framing
from puppet_pose.errors import InputError, ModelError, PuppetPoseError
from puppet_pose.pose import Body3D, HeadYaw, Pose, State
from puppet_pose.skeleton import KEYPOINT_NAMES, Joint
from puppet_pose.tracker import Tracker
from puppet_pose.version import __version__

__all__ = [
    "KEYPOINT_NAMES",
    "Body3D",
    "Camera",
    "Config",
    "Detection",
    "Detector",
    "Framing",
    "HeadYaw",
    "InputError",
    "Joint",
    "ModelError",
    "Pose",
    "PuppetPoseError",
    "State",
    "Tracker",
    "__version__",
]
