# A request from tracker_node to redetector_node.

# Values of task.
uint8 FOLLOW=0  # Detect in a crop around a tracked person.
uint8 GLANCE=1  # Search an image quickly.
uint8 SEARCH=2  # Search an image thoroughly.

uint64 number
uint8 task

# The detector for which the crop was framed.
string detector

# The crop to search, in rgb8.
sensor_msgs/Image image
