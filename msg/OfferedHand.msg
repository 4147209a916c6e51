# The hand that a person extends toward the robot. It is sent for each processed image, and
# repeatedly with is_offered false while no poses arrive.

# Values of side, which is the person's own.
string LEFT="left"
string RIGHT="right"

# The image's stamp (the current time if no poses arrive), and the cell's frame.
std_msgs/Header header

# If false, person_id is 0, side is empty, and the position, uncertainty and duration are NaN.
bool is_offered

# UpperBodyPose.id.
uint32 person_id

string side

# The palm. The x axis continues the forearm, and the z axis is as close to vertical as possible.
geometry_msgs/Pose pose

# The radius in meters that contains the true position with a probability of 95%.
float64 uncertainty

# Seconds for which the hand has been offered.
float64 duration
