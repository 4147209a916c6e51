"""Creates, updates, loses and re-identifies the track of each person."""
