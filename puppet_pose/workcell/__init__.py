"""People in metres, and how far they are from a robot."""
