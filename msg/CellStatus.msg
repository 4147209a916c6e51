# The monitor's modes, and what it does not watch.

std_msgs/Header header

# The collaborative mode is on.
bool is_collaborative

# The hold service or a raised hand keeps the scale at 0.
bool is_held

# As in Separation.
uint32 operator_id

# Meters from the robot to the space that a person can reach unseen. NaN during a fault.
float64 boundary_distance

# The names of the cameras that have a fault.
string[] failed_cameras
