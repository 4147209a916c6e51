"""Measurements of detection, identity and occlusion, through the public `Tracker` interface."""
