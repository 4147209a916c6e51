# Everyone tracked in one image. It is sent for every processed image, also when empty.

# The image's header, unchanged.
std_msgs/Header header

# A selected person comes first. Nobody here is LOST.
UpperBodyPose[] people

# The tracker searches for more people while it tracks someone. If false, others may be in view.
bool watching

# The tracker has recently detected more people than max_people.
bool crowded
