# One joint in an image. Pixel centres lie at whole numbers; a joint may lie outside the image.
float32 x
float32 y

# The probability that the joint is within 0.2 times the person's scale of its true position.
float32 confidence

# The standard deviation of each coordinate, in pixels.
float32 uncertainty

# The joint is hidden or outside the image, so its position is an estimate.
bool occluded
