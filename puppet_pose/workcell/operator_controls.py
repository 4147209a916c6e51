"""Who the operator is, the hold, and the collaborative mode."""

import math
from collections.abc import Collection, Mapping, Sequence

from puppet_pose.errors import InputError
from puppet_pose.interaction.gestures import RAISED_HAND_GESTURES
from puppet_pose.workcell.cell_settings import CellSettings
from puppet_pose.workcell.person import Person
from puppet_pose.workcell.robot_volume import RobotVolume


class OperatorControls:
    """The modes that people set, by service or by gesture."""

    def __init__(self, settings: CellSettings) -> None:
        self._settings = settings
        self._is_held_by_service = False
        self._holding_person_id = 0
        self._raised_ids: set[int] = set()
        self._collaboration_end = -math.inf
        self._collaborator_id = 0

    @property
    def hold_detail(self) -> str:
        """Why the robot is held, or an empty string."""
        if self._is_held_by_service:
            return "The hold service holds the robot."
        if person_id := self._holding_person_id:
            gesture = self._settings.release_gesture
            return (
                f"Person {person_id} raised a hand. The operator's gesture {gesture} releases it."
            )
        return ""

    def set_hold(self, is_held: bool) -> None:
        """Hold the robot, or end every hold."""
        self._is_held_by_service = is_held
        if not is_held:
            self._holding_person_id = 0

    def update_gestures(self, gestures: Mapping[int, Collection[str]], operator_id: int) -> None:
        """Hold when a hand goes up. The operator releases it once the others' hands are down."""
        if not self._settings.hold_on_raised_hand:
            return
        raised_ids = {
            person_id
            for person_id, names in gestures.items()
            if any(gesture in names for gesture in RAISED_HAND_GESTURES)
        }
        if new_ids := raised_ids - self._raised_ids:
            self._holding_person_id = min(new_ids)
        self._raised_ids = raised_ids
        is_releasing = self._settings.release_gesture in gestures.get(operator_id, ())
        if is_releasing and raised_ids <= {operator_id}:
            self._holding_person_id = 0

    def set_collaborative(self, is_collaborative: bool, now: float) -> None:
        """Start or renew the collaborative mode, or return to production."""
        settings = self._settings
        if is_collaborative and not (settings.collaborative_speed_scale and settings.use_depth):
            raise InputError(
                "The collaborative mode needs collaborative_speed_scale above 0 and use_depth true."
            )
        self._collaboration_end = (
            now + settings.collaborative_timeout if is_collaborative else -math.inf
        )

    def is_collaborative(self, now: float) -> bool:
        """Return whether the collaborative mode is on."""
        return now < self._collaboration_end

    def find_operator(
        self, people: Sequence[Person], robot: RobotVolume, now: float
    ) -> Person | None:
        """Return the selected person if they are in the cell, or else the nearest one in it.

        In the collaborative mode the operator stays the same while they are in the cell.
        """
        kept_id = self._collaborator_id if self.is_collaborative(now) else 0
        operator = min(
            (person for person in people if self._settings.contains_points(person.positions).any()),
            key=lambda person: (
                not person.pose.selected,
                person.id != kept_id,
                robot.compute_distances(person.positions).min(),
            ),
            default=None,
        )
        self._collaborator_id = operator.id if operator else 0
        return operator
