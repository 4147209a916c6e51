"""Arrays as geometry messages."""

from geometry_msgs.msg import Point, Pose

from puppet_pose.arrays import Floats, Points
from puppet_pose_ros.subscribers.transform_lookup import quaternion_to_message


def create_pose_message(position: Points, rotation: Floats) -> Pose:
    """Return the pose of a `(3,)` position and a `(3, 3)` rotation matrix."""
    x, y, z = position.tolist()
    return Pose(position=Point(x=x, y=y, z=z), orientation=quaternion_to_message(rotation))
