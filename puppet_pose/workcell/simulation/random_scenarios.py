"""Seeded random scenarios: one of the hazards or nuisances in a random cell."""

import contextlib
from collections.abc import Callable, Sequence

import numpy as np

from puppet_pose.errors import InputError
from puppet_pose.workcell.simulation.hazards import HAZARDS
from puppet_pose.workcell.simulation.nuisances import NUISANCES
from puppet_pose.workcell.simulation.random_layout import RandomLayout
from puppet_pose.workcell.simulation.scenario import Scenario

MAX_RESUME_DELAY = 2.0
"""Seconds for which the robot may stand after everyone has moved away."""
_TWO_CAMERA_PERIOD = 4


def create_hazard_scenario(seed: int) -> Scenario:
    """Return a scenario in which a person comes near. Consecutive seeds cycle through `HAZARDS`."""
    layout, name = _sample_layout(seed, HAZARDS)
    return layout.create_scenario(name, seed, max(actor.end_time for actor in layout.actors))


def create_nuisance_scenario(seed: int) -> Scenario:
    """Return a scenario that must end with a running robot. Seeds cycle through `NUISANCES`."""
    layout, name = _sample_layout(seed, NUISANCES)
    times = [0.0, *(actor.last_change_time for actor in layout.actors)]
    times += [fault.start_time for fault in layout.faults]
    return layout.create_scenario(name, seed, max(times) + MAX_RESUME_DELAY + 0.5)


def _sample_layout(
    seed: int, situations: Sequence[Callable[[RandomLayout], object]]
) -> tuple[RandomLayout, str]:
    """Return a feasible layout and its situation's name. Every fourth seed has two cameras."""
    situation = situations[seed % len(situations)]
    camera_count = 2 if seed % _TWO_CAMERA_PERIOD == _TWO_CAMERA_PERIOD - 1 else 1
    random = np.random.default_rng(seed)
    while True:
        with contextlib.suppress(InputError):
            layout = RandomLayout(random, camera_count)
            situation(layout)
            return layout, situation.__name__
