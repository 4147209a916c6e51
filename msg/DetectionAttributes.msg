# What a detector may report besides a Detection. An array is empty if it does not.

# For each of the fifteen joints, the probability that it is in view and not hidden.
float32[] visibility

# For eight head yaws at steps of 45 degrees. Bin 0 faces the camera, and bin 2 the image's right.
float32[] yaw_probabilities
