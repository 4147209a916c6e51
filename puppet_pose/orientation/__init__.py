"""Head yaw, body yaw and the left/right assignment (Tian et al.).

Directions are relative to the person's spine, so they do not depend on the camera's roll. "Image
right" means right in the image after it is rotated so that the spine points down.
"""
