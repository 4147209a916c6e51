"""MediaPipe's own virtual environment. It needs Python 3.12 or older, and NumPy 1."""

import os
import subprocess
import sys
from pathlib import Path

from puppet_pose.downloads import get_cache_directory

MEDIAPIPE_REQUIREMENT = "mediapipe==0.10.21"
"""The reference figures were measured with this release's `solutions.pose`."""
_PYTHON_NAMES = ("python3.12", "python3.11", "python3.10")


def get_mediapipe_python() -> Path:
    """Return the environment's interpreter. The first call creates it in the user's cache."""
    directory = get_cache_directory() / "mediapipe"
    python, ready_file = directory / "bin" / "python", directory / "ready"
    if not ready_file.exists():
        base_python = _find_supported_python()
        print(f"Installing {MEDIAPIPE_REQUIREMENT} in {directory}.", file=sys.stderr)
        subprocess.run([base_python, "-m", "venv", "--clear", directory], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", MEDIAPIPE_REQUIREMENT], check=True)
        ready_file.touch()
    return python


def _find_supported_python() -> Path:
    """Return the newest interpreter on PATH that MediaPipe supports and that can install pip."""
    for name in _PYTHON_NAMES:
        for directory in os.get_exec_path():
            if (python := Path(directory) / name).exists():
                probe = subprocess.run([python, "-c", "import ensurepip"], capture_output=True)
                if probe.returncode == 0:
                    return python
    sys.exit(f"{MEDIAPIPE_REQUIREMENT} needs one of {', '.join(_PYTHON_NAMES)} on PATH, with venv.")
