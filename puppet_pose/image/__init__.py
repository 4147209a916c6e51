"""Images, windows into them, depth and pixel formats."""
