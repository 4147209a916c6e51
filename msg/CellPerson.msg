# One person, however many cameras track them. Meters and radians in the cell's frame.

# As in Separation. With one camera, it is the tracker's id.
uint32 id

# The names of the cameras that track this person.
string[] cameras

# False while every camera only predicts the pose.
bool is_measured

# The center of the torso.
geometry_msgs/Point position

# The keypoints in the order of UpperBodyPose, then the right palm and the left palm.
geometry_msgs/Point[] joints

# The direction of the head, about z from the x axis. NaN when unknown.
float64 heading
