import numpy as np
import pytest

from puppet_pose.puppet.prior import make_rest_pose
from puppet_pose.tracking.association import associate_identities
from puppet_pose.tracking.geometry import ScaledBody
from puppet_pose.tracking.identity import Identity


class NamedGallery:
    """Galleries with the same name show the same clothes."""

    def __init__(self, clothes):
        self.clothes, self.score, self.missing_fraction = clothes, 4.0, 0.0

    def compute_missing_fraction(self, earlier):
        return self.missing_fraction

    def compute_score(self, earlier):
        return self.score if self.clothes == earlier.clothes else -3.0


def make_identity(clothes, start_time, *, x=0.0, speed=0.0, camera_range=np.nan, is_selected=False):
    """Return someone who was tracked for 0.4 s, at `x` + `speed` * time body scales."""
    identity = Identity(start_time, is_selected=is_selected, gallery=NamedGallery(clothes))
    for time in start_time + np.linspace(0, 0.4, 5):
        body = ScaledBody(make_rest_pose(100 * (x + speed * time), 1j, 100), 100)
        identity.trajectory.add_sample(time, body, camera_range)
    return identity


def get_certain_pairs(tracked, lost):
    associations = associate_identities(tracked, lost, tracked[0].trajectory.end_time)
    return {
        (tracked.index(new), lost.index(old)) for new, old, is_certain in associations if is_certain
    }


def test_appearance_decides_after_a_long_absence():
    lost = [make_identity("red", 0, is_selected=True), make_identity("blue", 0, x=3)]
    tracked = [make_identity("blue", 8), make_identity("green", 8), make_identity("red", 8, x=3)]
    assert get_certain_pairs(tracked, lost) == {(0, 1), (2, 0)}


@pytest.mark.parametrize(("is_selected", "expected"), [(True, set()), (False, {(0, 0)})])
def test_same_position_after_half_a_second_identifies_only_an_unselected_person(
    is_selected, expected
):
    lost = [make_identity("red", 0, is_selected=is_selected)]
    assert get_certain_pairs([make_identity("unclear", 0.9)], lost) == expected


@pytest.mark.parametrize(("missing_fraction", "expected"), [(0.0, {(0, 0)}), (0.5, set())])
def test_weak_match_of_a_partial_view_does_not_take_the_selection(missing_fraction, expected):
    new = make_identity("black", 8)
    new.gallery.score, new.gallery.missing_fraction = 0.5, missing_fraction
    assert get_certain_pairs([new], [make_identity("black", 0, is_selected=True)]) == expected


def test_motion_separates_lookalikes_after_a_crossing():
    lost = [
        make_identity("red", -0.5, speed=2, is_selected=True),
        make_identity("red", -0.5, speed=-2),
    ]
    tracked = [make_identity("red", 0.1, speed=-2), make_identity("red", 0.1, speed=2)]
    assert get_certain_pairs(tracked, lost) == {(0, 1), (1, 0)}


def test_range_separates_lookalikes_on_one_line_of_sight():
    lost = [make_identity("red", 0, camera_range=distance) for distance in (2, 4)]
    assert get_certain_pairs([make_identity("red", 0.45, camera_range=4)], lost) == {(0, 1)}


def test_two_lookalikes_keep_the_selected_person_lost_even_after_one_leaves():
    lost = [make_identity("red", 0, is_selected=True)]
    tracked = [make_identity("red", 8), make_identity("red", 8, x=3)]
    assert get_certain_pairs(tracked, lost) == set()
    assert get_certain_pairs(tracked[:1], lost) == set()


def test_person_seen_at_the_same_time_is_never_the_lost_one():
    lost = [make_identity("red", 0, is_selected=True)]
    assert get_certain_pairs([make_identity("red", 0.2, x=3)], lost) == set()


def test_lookalike_blocks_reidentification_unless_it_is_tracked_elsewhere():
    selected, lookalike = make_identity("red", 0, is_selected=True), make_identity("red", 0, x=3)
    selected.record_lookalike(lookalike, 4.0)
    returning = make_identity("red", 8)
    assert get_certain_pairs([returning], [selected]) == set()
    assert get_certain_pairs([returning, lookalike], [selected]) == {(0, 0)}
