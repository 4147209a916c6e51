"""The demos, and the private ROS graph in which they run."""
