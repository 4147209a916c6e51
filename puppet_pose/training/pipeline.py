"""Trains every shipped model, in order."""

import importlib.util
import io
import math
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from puppet_pose.errors import InputError
from puppet_pose.models import loader
from puppet_pose.models.loader import Model
from puppet_pose.training.blazepose_calibration import train_blazepose_odds
from puppet_pose.training.contour import train_contour
from puppet_pose.training.cue_weights import train_cue_weights
from puppet_pose.training.fmp import train_fmp_pose, train_fmp_trunk
from puppet_pose.training.fmp_calibration import train_fmp_odds
from puppet_pose.training.fmp_verifier import train_fmp_verifier
from puppet_pose.training.head_yaw import train_head_yaw
from puppet_pose.training.puppet import train_puppet
from puppet_pose.training.reidentification import train_reidentification

NETWORK_STEP = "blazepose_tuning"
STEPS: dict[str, Callable[[Path, np.random.Generator], Model] | None] = {
    "puppet": train_puppet,
    "contour": train_contour,
    NETWORK_STEP: None,
    "blazepose_odds": train_blazepose_odds,
    "reidentification": train_reidentification,
    "fmp_trunk": train_fmp_trunk,
    "fmp_pose": train_fmp_pose,
    "fmp_verifier": train_fmp_verifier,
    "fmp_odds": train_fmp_odds,
    "head_yaw": train_head_yaw,
    "cue_weights": train_cue_weights,
}
"""Each model's name and trainer. A trainer may load the models above it.

`NETWORK_STEP` writes the two LiteRT files, and each other step writes `<name>.npz`.
"""


def train(
    data: Path,
    out: Path,
    *,
    only: Sequence[str] = (),
    seed: int = 0,
    network_minutes: float | None = None,
) -> None:
    """Train on the directory `data`, and write each model to the directory `out`.

    `only` names the models to train; the shipped ones are used for the rest. Each model has its own
    random generator, so its result does not depend on which others are trained. `network_minutes`
    is the training time of each network, which replaces the default number of steps.
    """
    for name in only:
        if name not in STEPS:
            raise InputError(f"No model is named {name!r}. Choose from {', '.join(STEPS)}.")
    if seed < 0:
        raise InputError(f"seed must be 0 or more, not {seed}.")
    if network_minutes is not None and not 0 < network_minutes < math.inf:
        raise InputError(f"network_minutes must be positive and finite, not {network_minutes}.")
    if not data.is_dir():
        raise InputError(f"The data directory {data} does not exist.")
    names = [name for name in STEPS if name in only or not only]
    if NETWORK_STEP in names and not importlib.util.find_spec("torch"):
        raise InputError(f'{NETWORK_STEP} needs PyTorch. Run: pip install "puppet-pose[train]"')
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create the output directory {out}: {error.strerror}.") from error

    with _stage_models() as staging_directory:
        for number, name in enumerate(names, start=1):
            print(f"Training {name}, {number} of {len(names)}.", file=sys.stderr, flush=True)
            rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
            if train_model := STEPS[name]:
                files = {f"{name}.npz": _serialize_arrays(train_model(data, rng))}
            else:
                from puppet_pose.training.networks.recipe import train_networks

                files = train_networks(data, out, rng, network_minutes)
            for file_name, content in files.items():
                for directory in (staging_directory, out):
                    (directory / file_name).write_bytes(content)
            loader.load_model.cache_clear()


def _serialize_arrays(model: Model) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **model)  # type: ignore[arg-type, unused-ignore]
    return buffer.getvalue()


@contextmanager
def _stage_models() -> Iterator[Path]:
    """Point the loader at a temporary copy of the shipped models, and yield its directory."""
    shipped_directory = loader.MODEL_DIRECTORY
    with tempfile.TemporaryDirectory() as name:
        for path in shipped_directory.iterdir():
            if path.suffix in (".npz", ".tflite"):
                shutil.copyfile(path, Path(name) / path.name)
        loader.MODEL_DIRECTORY = Path(name)
        try:
            yield loader.MODEL_DIRECTORY
        finally:
            loader.MODEL_DIRECTORY = shipped_directory
            loader.load_model.cache_clear()
