import json

import numpy as np
import pytest

from benchmarks.score import CASES, SCORES, measure_case
from puppet_pose import Tracker
from puppet_pose.files.recordings import open_recording
from puppet_pose.skeleton import ARM_JOINTS

SLACK = 3.0
"""Points. Rounding differs between processors and library versions, and tracking amplifies it."""

DEMO_TORSO = 250
DEMO_ARMS = {
    0: [(370, 492), (295, 604), (265, 731), (515, 512), (531, 624), (545, 728)],
    18: [(475, 486), (357, 523), (341, 544), (613, 571), (603, 680), (601, 795)],
    39: [(568, 529), (428, 491), (501, 406), (662, 657), (643, 791), (631, 911)],
    60: [(620, 541), (531, 493), (682, 467), (690, 671), (669, 799), (673, 912)],
    81: [(608, 576), (465, 623), (489, 642), (723, 618), (764, 725), (809, 805)],
    99: [(603, 628), (480, 732), (467, 838), (772, 602), (876, 570), (994, 576)],
}
"""Some frames' shoulders, elbows and wrists, model-labelled by MediaPipe full."""


@pytest.mark.parametrize("case", CASES)
def test_accuracy_keeps_its_committed_score(data, case):
    committed, measured = json.loads(SCORES.read_text())[case], measure_case(data, case)
    assert all(measured[name] >= committed[name] - SLACK for name in committed), (
        f"{measured} is below {committed}; `python -m benchmarks.score` rewrites the scores"
    )


def test_the_demo_clip_is_tracked_from_start_to_end(demo_clip):
    tracker = Tracker()
    with open_recording(str(demo_clip)) as recording:
        answers = [tracker.update(shot.image, shot.stamp) for shot in recording]
    assert [[pose.id for pose in poses] for poses in answers] == [[1]] * 100
    offsets = [answers[frame][0].keypoints[ARM_JOINTS] - arms for frame, arms in DEMO_ARMS.items()]
    assert np.mean(np.linalg.norm(offsets, axis=-1) < 0.2 * DEMO_TORSO) >= 0.9
