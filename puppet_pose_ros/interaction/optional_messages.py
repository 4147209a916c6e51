"""Imports a message package when the one node that needs it starts."""

import importlib
import os
from types import ModuleType

from puppet_pose.errors import PuppetPoseError


def import_messages(package: str, required_message: str) -> ModuleType:
    """Return the module `package.msg`, or raise `PuppetPoseError` that says what to install."""
    try:
        module = importlib.import_module(f"{package}.msg")
        getattr(module, required_message)
    except (ImportError, AttributeError) as error:
        distribution = os.environ.get("ROS_DISTRO", "$ROS_DISTRO")
        raise PuppetPoseError(
            f"the message {package}/{required_message} is not installed. Install or upgrade it "
            f"with `sudo apt install ros-{distribution}-{package.replace('_', '-')}`"
        ) from error
    return module
