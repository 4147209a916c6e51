# Every active gesture in one image. It is sent for each processed image, also when it is empty.

# The image's header.
std_msgs/Header header

Gesture[] gestures
