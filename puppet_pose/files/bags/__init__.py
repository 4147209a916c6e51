"""The storage formats and topics of ROS bags. `files.bag_reader` turns them into frames."""
