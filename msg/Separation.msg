# How near anyone is to the robot, and how fast it may move. Metres, seconds and radians.

# Values of reason. speed_scale is above 0 only for the first three.
string CLEAR="clear"
string SLOWED="slowed"
string LOOKING_AWAY="looking_away"
string TOO_CLOSE="too_close"
string STARTING="starting"
string INACTIVE="inactive"
string CAMERA_SILENT="camera_silent"
string CAMERA_FROZEN="camera_frozen"
string CAMERA_COVERED="camera_covered"
string CAMERA_UNCALIBRATED="camera_uncalibrated"
string CAMERA_UNPLACED="camera_unplaced"
string TRACKER_STALE="tracker_stale"
string NOT_WATCHING="not_watching"
string DEPTH_STALE="depth_stale"
string DEPTH_BLIND="depth_blind"
string ROBOT_STALE="robot_stale"
string NO_SCENE="no_scene"
string CROWDED="crowded"
string PERSON_LOST="person_lost"
string NOT_COVERED="not_covered"
string CAMERA_MISPLACED="camera_misplaced"
string HELD="held"
string DUPLICATE_PUBLISHER="duplicate_publisher"

# When this was decided, and the cell's frame.
std_msgs/Header header

# From 0 (stop) to 1 (full speed).
float64 speed_scale

string reason

# During a stop: its cause, in words.
string detail

# The least distance from the robot to a person, an obstacle or a region that may hide a person.
# Infinite when there is nobody and nothing, and NaN during a fault.
float64 distance

# The gap at or below which the scale is 0. NaN during a fault.
float64 protective_distance

# How long ago the oldest of the data was captured.
float64 age

# The closest pair, if distance is finite. person_id is 0 unless it is a tracked person.
uint32 person_id
string body_part
string robot_part
geometry_msgs/Point body_point
geometry_msgs/Point robot_point

# Positive while that pair draws together.
float64 closing_speed

# The selected person if in the cell, or else whoever in it is nearest. 0 for nobody.
uint32 operator_id

# Between the way their head points and the tool, seen from above. NaN when unknown.
float64 attention_angle
