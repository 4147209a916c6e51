"""Rewrites scores.json, the baseline of the accuracy tests. Run it when accuracy has improved."""

import json
from pathlib import Path

from benchmarks.scenes import create_argument_parser
from puppet_pose.config import Config
from puppet_pose.evaluation.clips import load_clips
from puppet_pose.evaluation.metrics import compute_accuracy
from puppet_pose.evaluation.trials import Trial, run_trials
from puppet_pose.skeleton import WRISTS

SCORES = Path(__file__).with_name("scores.json")
CASES = {
    "tune, automatic start": ("tune", 24, Trial(Config())),
    "tune, manual start": ("tune", 24, Trial(Config(), manual=True)),
    "clean, automatic start": ("clean", 3, Trial(Config())),
    "long, automatic start": ("long", 1, Trial(Config())),
    "tune, FMP, manual start": ("tune", 12, Trial(Config(detector="fmp"), manual=True)),
}
"""Each case's set, clip count and trial. `clips/check` is excluded, to prevent tuning on it."""


def measure_case(data_directory: Path, case: str) -> dict[str, float]:
    name, limit, trial = CASES[case]
    results = run_trials(load_clips(data_directory / "clips" / name, limit=limit), [trial])[trial]
    return {
        "arms": round(compute_accuracy(results), 1),
        "wrists": round(compute_accuracy(results, WRISTS), 1),
    }


def main() -> None:
    data_directory = create_argument_parser(__doc__).parse_args().data
    text = json.dumps({case: measure_case(data_directory, case) for case in CASES}, indent=2)
    SCORES.write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    main()
