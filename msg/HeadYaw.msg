# Which way one person's head faces.

# Values of yaw. LEFT and RIGHT say where the nose points in the image.
uint8 UNKNOWN=0
uint8 FRONT=1
uint8 BACK=2
uint8 LEFT=3
uint8 RIGHT=4

# The image's header, unchanged.
std_msgs/Header header

# As in UpperBodyPose.
uint32 id

uint8 yaw

# For FRONT, BACK, LEFT and RIGHT.
float32[4] probabilities

# Radians from the line to the camera: 0 faces it, and pi/2 faces the right of the image.
# NaN when UNKNOWN.
float32 angle
