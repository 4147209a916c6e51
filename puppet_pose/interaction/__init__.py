"""Gestures, attention and the offered hand, computed from `Pose` values."""
