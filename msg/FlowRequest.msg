# The pixels from which flow_node computes one Flow. tracker_node sends only the flow window.

# The later image's header.
std_msgs/Header header

# The earlier image's stamp.
builtin_interfaces/Time since

Window window

# The window's gray levels in the two images, row by row.
uint8[] earlier
uint8[] later
