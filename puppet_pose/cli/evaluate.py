"""Score the tracker on a directory of labelled clips, or head yaw on one of labelled heads."""

import argparse
from pathlib import Path

from puppet_pose.cli.options import add_settings_arguments, load_settings, parse_count
from puppet_pose.config import Config
from puppet_pose.errors import InputError
from puppet_pose.evaluation.clips import load_clips
from puppet_pose.evaluation.experiments import EXPERIMENTS
from puppet_pose.evaluation.trials import Trial, run_trials

_DEFAULT_REPORTS = ["summary", "pcp"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "directory",
        type=Path,
        metavar="DIRECTORY",
        help="NAME.json beside each clip, or labels.csv",
    )
    add("--init", action="store_true", help="start from each clip's first labels")
    add(
        "--report",
        nargs="+",
        action="extend",
        choices=(*EXPERIMENTS, "all"),
        metavar="NAME",
        help=f"any of {', '.join(EXPERIMENTS)}; or all (default: {' '.join(_DEFAULT_REPORTS)})",
    )
    add("--plots", type=Path, metavar="DIR", help="also draw the reports, as NAME.png")
    add("--limit", type=parse_count, metavar="N", help="use only this many clips or heads")
    add("--jobs", type=parse_count, default=1, metavar="N", help="processes for clips (default: 1)")
    add_settings_arguments(parser)


def run_command(options: argparse.Namespace) -> None:
    score = _score_heads if (options.directory / "labels.csv").exists() else _score_clips
    score(options, load_settings(options).config)


def _score_heads(options: argparse.Namespace, config: Config) -> None:
    from puppet_pose.evaluation.head_yaw import report_head_yaw

    if options.init or options.report or options.plots:
        raise InputError(
            f"--init, --report and --plots are for clips; {options.directory} has heads"
        )
    tables = report_head_yaw(options.directory, config, limit=options.limit)
    print(f"# {options.directory}", *(table.format_markdown() for table in tables), sep="\n\n")


def _score_clips(options: argparse.Namespace, config: Config) -> None:
    clips = load_clips(options.directory, limit=options.limit)
    if options.plots:
        from puppet_pose.evaluation.plots import plot_table

        options.plots.mkdir(parents=True, exist_ok=True)
    requested = options.report or _DEFAULT_REPORTS
    base = Trial(config, manual=options.init)
    names = EXPERIMENTS if "all" in requested else requested
    plans = {name: EXPERIMENTS[name].create_trials(base) for name in names}
    trials = [trial for plan in plans.values() for trial in plan.values()]
    results = run_trials(clips, trials, jobs=options.jobs)

    print(
        f"# {options.directory}\n\nClips: {len(clips)}, "
        f"frames: {sum(len(clip.labels) for clip in clips)}, detector: {config.detector}, "
        f"start: {'manual' if base.manual else 'automatic'}."
    )
    for name, plan in plans.items():
        experiment = EXPERIMENTS[name]
        table = experiment.create_table({label: results[trial] for label, trial in plan.items()})
        print(f"\n{table.format_markdown()}")
        if options.plots and experiment.series_count:
            path = options.plots / f"{name}.png"
            plot_table(table, experiment.series_count, path, diagonal=name == "reliability")
