# One proposed pose. Each point is x, y and confidence, in the pixels of the request's image.

# The probability that this is a person.
float32 score

# The probability that right and left are named correctly.
float32 sides

# Fifteen points: the upper body, then the legs.
float32[45] keypoints

# Five points: the nose, the right and left eye, the right and left ear.
float32[15] face

# Alternative positions of each joint: the same number of points for each of the fifteen.
float32[] peaks
