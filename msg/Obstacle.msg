# Something that is neither the learned scene, nor the robot, nor a tracked person.

# For the service accept_obstacle.
uint32 id

# The center and the extents of the bounding box of its visible surface, in meters.
geometry_msgs/Point position
geometry_msgs/Vector3 size

# Seconds since it appeared.
float64 age

# It is still, small and in a material zone, so it does not slow the robot.
bool is_ignored
