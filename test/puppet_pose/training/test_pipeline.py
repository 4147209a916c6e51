import numpy as np
import pytest

from puppet_pose.errors import InputError
from puppet_pose.models import loader
from puppet_pose.training import pipeline


def test_every_shipped_model_has_a_trainer():
    names = {path.stem for path in loader.MODEL_DIRECTORY.glob("*.npz")}
    assert names | {pipeline.NETWORK_STEP} == set(pipeline.STEPS)


def test_later_step_loads_new_model_and_shipped_model_is_unchanged(tmp_path, monkeypatch):
    steps = {
        "fmp_odds": lambda data, rng: {"value": rng.random(1)},
        "later": lambda data, rng: loader.load_model("fmp_odds"),
    }
    monkeypatch.setattr(pipeline, "STEPS", steps)
    shipped = set(loader.load_model("fmp_odds"))
    pipeline.train(tmp_path, tmp_path / "all")
    pipeline.train(tmp_path, tmp_path / "one", only=["fmp_odds"])
    pipeline.train(tmp_path, tmp_path / "other", only=["fmp_odds"], seed=1)
    first, later, alone, reseeded = (
        np.load(tmp_path / f"{name}.npz")["value"]
        for name in ("all/fmp_odds", "all/later", "one/fmp_odds", "other/fmp_odds")
    )
    assert first == later == alone != reseeded
    assert set(loader.load_model("fmp_odds")) == shipped


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"only": ["fnp"]}, r"'fnp'. Choose from .*fmp_pose"),
        ({"seed": -1}, "seed must be 0 or more, not -1"),
        ({"network_minutes": 0}, "network_minutes must be positive and finite, not 0"),
        ({"network_minutes": float("nan")}, "network_minutes .* not nan"),
    ],
)
def test_invalid_argument_raises_before_output_is_created(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        pipeline.train(tmp_path, tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()
