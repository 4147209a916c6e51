import math

import pytest

from puppet_pose import Config, HeadYaw
from puppet_pose.errors import InputError
from puppet_pose.evaluation.head_yaw import (
    compute_confusion_matrix,
    compute_recalls,
    report_head_yaw,
)
from puppet_pose.evaluation.heads import load_heads

UNKNOWN, FRONT, BACK, LEFT, RIGHT = HeadYaw
HEADER = "file,facing,x,y,side,coco_image,split\n"


def test_mean_recall_weights_classes_equally_and_counts_unknown_as_wrong():
    outcomes = [(FRONT, FRONT)] * 6 + [(BACK, BACK), (BACK, UNKNOWN), (LEFT, RIGHT), (RIGHT, RIGHT)]
    assert compute_recalls(outcomes) == [62.5, 100, 50, 0, 100]
    assert compute_confusion_matrix(outcomes)[1].tolist() == [0, 1, 0, 0, 1]
    assert math.isnan(compute_recalls(outcomes[:6])[0])


@pytest.mark.parametrize(
    "text", ["file\na.jpg\n", HEADER + "a.jpg,up,1,2,3,b,check\n", HEADER + "a.jpg,left,1\n"]
)
def test_invalid_table_raises_input_error(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    with pytest.raises(InputError, match="not a table of heads"):
        load_heads(tmp_path)


def test_report_on_labelled_heads_has_high_recall(data):
    recall, _ = report_head_yaw(data / "heads", Config(), limit=30, split="train")
    _, found_count, mean, _, _, left, right = recall.rows[1]
    assert found_count >= 18
    assert mean >= 80
    assert min(left, right) >= 70
