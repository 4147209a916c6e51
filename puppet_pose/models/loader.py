"""Loads the models that ship in the package. `puppet-pose train` rebuilds them."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from puppet_pose.errors import ModelError

MODEL_DIRECTORY = Path(__file__).parent

type Model = dict[str, NDArray[Any]]


@cache
def load_model(name: str) -> Model:
    """Return the arrays of the packaged model `name`."""
    with np.load(MODEL_DIRECTORY / f"{name}.npz") as arrays:
        return dict(arrays)


def find_network_file(name: str, model_dir: str = "") -> Path:
    """Return the path of the network `name`: in `model_dir` if it is there, else in the package."""
    file_name = f"{name}.tflite"
    if model_dir:
        directory = Path(model_dir).expanduser()
        if not directory.is_dir():
            raise ModelError(
                f"model_dir {directory} is not a directory. Leave it empty to use the packaged "
                f"networks, or create it with `puppet-pose fetch --to {directory}`."
            )
        if (directory / file_name).exists():
            return directory / file_name
    return MODEL_DIRECTORY / file_name
