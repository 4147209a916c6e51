# Optical flow between two images, in a window around the people. From flow_node to tracker_node.

# The later image's header.
std_msgs/Header header

# The earlier image's stamp.
builtin_interfaces/Time since

# The window of the request. A width of 0 means that there is no flow.
Window window

# Row by row, x then y, in window pixels.
float32[] vectors
