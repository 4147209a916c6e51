# Whether one person's head points at one target.

# UpperBodyPose.id.
uint32 person_id

# The target's TF frame.
string target

# Radians, from 0 to pi, between the head's direction and the target, seen from above.
# NaN when unknown.
float64 angle

# False when angle is NaN.
bool is_looking

# Seconds for which is_looking has had its current value.
float64 duration
