# The response of redetector_node to the DetectionRequest of this number.
uint64 number

# Best first.
Detection[] detections
