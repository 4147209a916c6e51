"""Finds the people who overlap in the image, and keeps their detections apart."""

from collections.abc import Sequence

from puppet_pose.detectors.protocol import Detection
from puppet_pose.tracking.geometry import (
    NEIGHBOR_DISTANCE,
    OVERLAP_DISTANCE,
    ScaledBody,
    compute_neck_distance,
)
from puppet_pose.tracking.identity import MAX_OVERLAP_DURATION
from puppet_pose.tracking.lifecycle import TrackStatus
from puppet_pose.tracking.matching import compute_match_score
from puppet_pose.tracking.track import Track


def reject_foreign_detections(
    track: Track, detections: Sequence[Detection], confirmed: Sequence[Track]
) -> list[Detection]:
    """Return those `detections` in the crop of `track` that match no neighbor better."""
    neighbors = [
        other.body
        for other in confirmed
        if other is not track
        and other.identity.is_distinct
        and other.lifecycle.is_matched
        and compute_neck_distance(other.body, track.body) < NEIGHBOR_DISTANCE
    ]
    return [
        detection
        for detection in detections
        if all(
            compute_match_score(detection, body) <= compute_match_score(detection, track.body)
            for body in neighbors
        )
    ]


def find_overlaps(tracks: Sequence[Track], time: float) -> dict[Track, list[Track]]:
    """Return, for each confirmed track, the people who overlap it or are expected behind it."""
    bodies = {track: body for track in tracks if (body := _get_expected_body(track, time))}
    return {
        track: [
            other
            for other, other_body in bodies.items()
            if other is not track and compute_neck_distance(body, other_body) < OVERLAP_DISTANCE
        ]
        for track, body in bodies.items()
        if track.status is TrackStatus.CONFIRMED
    }


def _get_expected_body(track: Track, time: float) -> ScaledBody | None:
    if track.status is TrackStatus.CONFIRMED:
        return track.body
    trajectory = track.identity.trajectory
    is_recent = time - trajectory.end_time < MAX_OVERLAP_DURATION
    return trajectory.predict_body(time) if track.status is TrackStatus.LOST and is_recent else None
