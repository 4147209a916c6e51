"""Subscriptions to images, calibration, depth, flow and TF."""
