# One entry for each person and target. It is sent for each processed image, also when it is empty.

# The image's stamp, and the cell's frame.
std_msgs/Header header

Attention[] entries
