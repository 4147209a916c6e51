"""The detectors, which propose poses to the tracker, and the requests that they answer."""
