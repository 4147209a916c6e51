# A stop or a resume of the robot, or the start or the end of monitoring.

string START="start"
string STOP="stop"
string RESUME="resume"
string END="end"

# When it happened, and the cell's frame.
std_msgs/Header header

string event

# The stop's reason and detail, as in Separation. A resume repeats those of the stop that it ends.
string reason
string detail

# person, obstacle, hidden, uncovered, hold or fault.
string cause

# Seconds. If above 0, the duration of the preceding stop, which this event ends.
float64 duration

# The point that causes the stop. NaN if there is none.
geometry_msgs/Point position

# 0 unless a tracked person causes the stop.
uint32 person_id
