# One joint in the camera's optical frame: x right, y down, z ahead.

# Metres, and metres a second.
geometry_msgs/Point position
geometry_msgs/Vector3 velocity

# The radius, in metres, that holds the true position 95 times in 100.
float32 uncertainty

# False where the range was inferred rather than read from a depth image.
bool from_depth
