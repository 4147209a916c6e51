"""Rebuild the shipped models from a data directory."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="laid out as docs/training.md says")
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="the output directory; puppet_pose/models in a clone replaces the shipped models",
    )
    parser.add_argument(
        "--only", nargs="+", default=(), metavar="MODEL", help="train only these models"
    )
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")
    parser.add_argument(
        "--network-minutes",
        type=float,
        metavar="MINUTES",
        help="the training time of each network (default: a fixed number of steps)",
    )


def run_command(options: argparse.Namespace) -> None:
    from puppet_pose.training.pipeline import train

    train(
        options.data,
        options.out,
        only=options.only,
        seed=options.seed,
        network_minutes=options.network_minutes,
    )
