"""Conversions between library values and ROS messages."""
