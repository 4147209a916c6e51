"""A larger Fast DDS shared-memory segment for a process that publishes images.

A process sends all its topics through one segment. An image that overflows the segment also
discards other messages, which are then retransmitted some tenths of a second later.
"""

import os
from collections.abc import Mapping

from ament_index_python.packages import get_package_share_path

PROFILE_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
JAZZY_PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
"""Later releases log a warning if it is set."""


def get_profile_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """Return the variable that selects the profile, unless `environment` names another profile."""
    if environment.get(PROFILE_VARIABLE) or environment.get(JAZZY_PROFILE_VARIABLE):
        return {}
    path = get_package_share_path("puppet_pose_ros") / "config" / "fastdds_large_images.xml"
    is_jazzy = environment.get("ROS_DISTRO") == "jazzy"
    return {JAZZY_PROFILE_VARIABLE if is_jazzy else PROFILE_VARIABLE: str(path)}


def set_fastdds_profile() -> None:
    """Select the profile for this process. Call it before `rclpy.init`."""
    os.environ.update(get_profile_environment(os.environ))
