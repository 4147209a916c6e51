"""ROS 2 nodes for the `puppet_pose` tracker."""

import pkgutil

# From the repository's root, Python finds this directory first. The generated `msg` and `srv`
# packages are in the installed directory.
__path__ = pkgutil.extend_path(__path__, __name__)
