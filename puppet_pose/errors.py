"""The errors that a user can cause and correct."""


class PuppetPoseError(Exception):
    """An error whose message is one line that names the cause."""


class InputError(PuppetPoseError, ValueError):
    """A frame, keypoint, setting or file is invalid."""


class ModelError(PuppetPoseError):
    """A model file is missing or damaged, or a download failed."""
