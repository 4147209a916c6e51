"""Measurements beside other trackers. Run each as `python -m benchmarks.NAME` from the root."""
