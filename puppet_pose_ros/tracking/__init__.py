"""The components of `tracker_node`."""
