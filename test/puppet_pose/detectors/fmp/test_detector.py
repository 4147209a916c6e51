import cv2
import numpy as np
import pytest

from puppet_pose.detectors.answering import answer
from puppet_pose.detectors.crop import compute_person_window
from puppet_pose.detectors.fmp import FmpDetector
from puppet_pose.detectors.request import DetectionRequest, RequestType
from puppet_pose.errors import InputError
from puppet_pose.skeleton import ARM_JOINTS, HIPS, SHOULDERS, Joint, compute_torso_length
from puppet_pose.training import datasets


@pytest.fixture(scope="module")
def webcam_sample(data):
    """A frame of a person who faces a webcam, from a clip that is not used for training."""
    return datasets.read_clip_frames(data / "clips" / "clean" / "signing_02.json", 20)[1]


def crop_sample(detector, sample):
    scale = compute_torso_length(sample.keypoints)
    window = compute_person_window(
        detector.framing, complex(*sample.keypoints[Joint.NECK]), scale, 0
    )
    return window.crop_image(sample.image), window.from_image(sample.keypoints)


@pytest.mark.parametrize("body", ["upper", "full"])
def test_detect_locates_arms_in_real_image(webcam_sample, body):
    detector = FmpDetector(body)
    crop, labels = crop_sample(detector, webcam_sample)
    best = detector.detect(crop)[0]
    errors = np.linalg.norm(best.keypoints - labels, axis=1) / detector.framing.torso
    assert errors[ARM_JOINTS].max() < 0.2
    assert best.score > 0.5
    assert best.confidence[SHOULDERS].min() > 0.8
    assert best.confidence[Joint.RIGHT_HIP :].any() == (body == "full")
    assert best.keypoints[HIPS, 1].min() > best.keypoints[Joint.BELLY, 1]
    for joint in (Joint.RIGHT_WRIST, Joint.LEFT_ELBOW):
        assert np.linalg.norm(best.peaks[joint, 0, :2] - labels[joint]) < 0.2 * 45


def test_detect_returns_distinct_poses_sorted_by_score(webcam_sample):
    detector = FmpDetector()
    poses = detector.detect(crop_sample(detector, webcam_sample)[0])
    assert 2 <= len(poses) <= 5
    assert [pose.score for pose in poses] == sorted((pose.score for pose in poses), reverse=True)
    for other in poses[1:]:
        assert np.abs(other.keypoints - poses[0].keypoints).max() > 2
        assert other.confidence.sum() < poses[0].confidence.sum()


@pytest.mark.parametrize("zoom", [0.22, 0.4, 0.75])
def test_search_finds_person_at_each_scale(webcam_sample, zoom):
    small = cv2.resize(webcam_sample.image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    below, right = 360 - small.shape[0], 480 - small.shape[1]
    scene = cv2.copyMakeBorder(small, 0, below, 0, right, cv2.BORDER_REPLICATE)
    labels = zoom * webcam_sample.keypoints
    best = FmpDetector().search(scene)[0]
    assert best.score > 0.5
    errors = np.linalg.norm(best.keypoints - labels, axis=1) / compute_torso_length(labels)
    assert errors[[Joint.FACE, *SHOULDERS]].max() < 0.25


def test_search_rejects_most_backgrounds(data):
    detector = FmpDetector()
    images = datasets.read_backgrounds(data, checking=True)[::7]
    responses = [
        answer(detector, DetectionRequest(0, RequestType.SEARCH, image)) for image in images
    ]
    assert (
        sum(
            any(detection.score > 0.5 for detection in response.detections)
            for response in responses
        )
        <= 2
    )


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("body", ["upper", "full"])
def test_blank_crop_gives_low_score_and_finite_output(body, level):
    detector = FmpDetector(body)
    crop = np.full((detector.framing.height, detector.framing.width, 3), level, np.uint8)
    for pose in detector.detect(crop):
        assert pose.score < 0.1
        assert np.isfinite(pose.keypoints).all()
        assert np.isfinite(pose.peaks).all()


@pytest.mark.parametrize("shape", [(1, 480), (16, 16), (21, 21), (480, 24), (270, 480)])
def test_blank_search_image_of_any_shape_gives_no_confident_proposal(shape):
    proposals = FmpDetector().search(np.full((*shape, 3), 128, np.uint8))
    assert not [proposal for proposal in proposals if proposal.score > 0.5]


def test_invalid_body_or_crop_shape_raises_input_error():
    with pytest.raises(InputError, match="upper or full, not 'legs'"):
        FmpDetector("legs")
    with pytest.raises(InputError, match=r"not \(64, 64, 3\)"):
        FmpDetector().detect(np.zeros((64, 64, 3), np.uint8))
