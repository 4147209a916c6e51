from dataclasses import replace

import numpy as np
import pytest

from puppet_pose import HeadYaw, Joint, State
from puppet_pose.drawing import OCCLUDED_OPACITY, SIDE_COLORS, YAW_COLOR, draw_poses, format_label


def draw_on_black(pose, **options):
    image = np.zeros((300, 300, 3), np.uint8)
    draw_poses(image, [pose], **options)
    return image[..., ::-1]


def test_sides_have_their_colors_and_occluded_joints_are_translucent(standing_pose):
    rgb = draw_on_black(replace(standing_pose, occluded=np.arange(9) == Joint.LEFT_WRIST))
    assert tuple(rgb[210, 90]) == SIDE_COLORS["right"]
    assert tuple(rgb[145, 200]) == SIDE_COLORS["left"]
    assert rgb[210, 210] == pytest.approx(OCCLUDED_OPACITY * np.array(SIDE_COLORS["left"]), abs=1)


def test_arrow_follows_head_angle_and_is_absent_when_unknown(standing_pose):
    rgb = draw_on_black(standing_pose)
    assert (tuple(rgb[70, 180]), rgb[70, 120].any()) == (YAW_COLOR, False)
    unknown = replace(standing_pose, head_yaw=HeadYaw.UNKNOWN, head_angle=np.nan)
    assert not draw_on_black(unknown)[70, 180].any()


def test_outline_is_drawn_only_on_request(standing_pose):
    assert (
        draw_on_black(standing_pose, outline=True).sum() > 1.1 * draw_on_black(standing_pose).sum()
    )


def test_person_far_outside_the_image_gives_only_a_label(standing_pose):
    far = replace(standing_pose, keypoints=standing_pose.keypoints + 1e9, occluded=np.ones(9, bool))
    rgb = draw_on_black(far, outline=True)
    assert (rgb[:270].any(), rgb[270:].any()) == (False, True)


def test_label_shows_id_selection_yaw_and_state(standing_pose):
    assert format_label(standing_pose) == "1 right"
    assert (
        format_label(replace(standing_pose, selected=True, state=State.COASTING))
        == "1* right coasting"
    )
