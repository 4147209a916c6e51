# One person in one image. Sides are the person's own.

# Values of state. When LOST, every coordinate is NaN and there are no legs and no 3D.
uint8 LOST=0
uint8 MEASURED=1
uint8 COASTING=2  # The image does not confirm the person just now: the pose is a prediction.

# Indices into keypoints and keypoints_3d.
uint8 BELLY=0  # The navel.
uint8 FACE=1  # Its center.
uint8 NECK=2  # Its base.
uint8 RIGHT_SHOULDER=3
uint8 RIGHT_ELBOW=4
uint8 RIGHT_WRIST=5
uint8 LEFT_SHOULDER=6
uint8 LEFT_ELBOW=7
uint8 LEFT_WRIST=8

# Indices into legs and legs_3d.
uint8 LEGS_RIGHT_HIP=0
uint8 LEGS_RIGHT_KNEE=1
uint8 LEGS_RIGHT_ANKLE=2
uint8 LEGS_LEFT_HIP=3
uint8 LEGS_LEFT_KNEE=4
uint8 LEGS_LEFT_ANKLE=5

# Indices into palms_3d.
uint8 PALMS_RIGHT=0
uint8 PALMS_LEFT=1

# Values of head_yaw. LEFT and RIGHT say where the nose points in the image.
uint8 YAW_UNKNOWN=0
uint8 YAW_FRONT=1
uint8 YAW_BACK=2
uint8 YAW_LEFT=3
uint8 YAW_RIGHT=4

# The image's header, unchanged.
std_msgs/Header header

# Counts from 1 and stays with the person. When LOST: the selected person's id, or else 0.
uint32 id

# Whether this person was selected through a service or by clicks.
bool selected

uint8 state
Keypoint[9] keypoints

# Six when the full body is tracked, or else empty.
Keypoint[<=6] legs

# The torso's size in pixels: shoulder to opposite hip, as if the person faced the camera.
float32 scale

# Which of the puppet's learned builds fits the person. It shapes the outline.
uint8 build

uint8 head_yaw

# For front, back, left and right.
float32[4] head_yaw_probabilities

# The yaw of the head and of the chest, in radians from the line to the camera: 0 faces the
# camera, and pi/2 faces the right of the image.
# NaN when unknown.
float32 head_angle
float32 body_angle

# In header.frame_id. Empty without a camera calibration.
Keypoint3D[<=9] keypoints_3d
Keypoint3D[<=6] legs_3d
Keypoint3D[<=2] palms_3d
