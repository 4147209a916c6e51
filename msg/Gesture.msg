# One gesture that a person is making. Sides are the person's own.

# Values of name. With both hands raised, the two single-hand gestures are reported as well.
string LEFT_HAND_RAISED="left_hand_raised"
string RIGHT_HAND_RAISED="right_hand_raised"
string BOTH_HANDS_RAISED="both_hands_raised"
string WAVING="waving"
string ARMS_CROSSED="arms_crossed"
string POINTING="pointing"

# UpperBodyPose.id.
uint32 person_id

string name

# Seconds since the gesture began, including gesture_hold_time.
float64 duration

# For POINTING: the palm in meters and a unit vector, in the array's frame. NaN for other gestures.
geometry_msgs/Point ray_origin
geometry_msgs/Vector3 ray_direction
