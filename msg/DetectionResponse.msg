# A DetectionAnswer with the detector's further outputs. From redetector_node to tracker_node.
DetectionAnswer answer

# One for each of answer.detections.
DetectionAttributes[] attributes
