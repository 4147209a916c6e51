"""Optical flow, and propagation of the puppet along it."""
