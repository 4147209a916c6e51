# A resampled rectangle of an image.

# Its center in image pixels, image pixels per window pixel, and its rotation in radians.
float64 x
float64 y
float64 step
float64 angle

# Its size in window pixels. 0 for no window.
uint32 width
uint32 height
