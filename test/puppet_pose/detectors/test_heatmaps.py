import numpy as np

from puppet_pose.detectors.coco import make_coco_detection
from puppet_pose.detectors.heatmaps import find_heatmap_peaks


def test_peaks_are_sorted_by_height_and_lie_between_cells():
    heatmaps = np.zeros((2, 20, 30))
    heatmaps[0, 5, 10:12] = 0.5
    heatmaps[0, 19, 29] = 0.75
    heatmaps[1, 0, 0] = 0.5
    peaks = find_heatmap_peaks(heatmaps, radius=2)
    np.testing.assert_allclose(peaks[0, :2], [[29, 19, 0.75, 0.75], [10.5, 5, 0.5, 1]], atol=1e-3)
    np.testing.assert_allclose(peaks[1, :, 2], [0.5, 0, 0], atol=1e-3)


def test_two_wrists_with_the_same_maximum_get_separate_peaks():
    peaks = np.zeros((17, 2, 3))
    peaks[11:13, 0] = 0, 100, 1
    peaks[9] = [(40, 50, 0.9), (-40, 50, 0.2)]
    peaks[10] = [(40, 50, 0.7), (-40, 50, 0.6)]
    detection = make_coco_detection(peaks, score=1)
    assert detection.keypoints[[5, 8], 0].tolist() == [-40, 40]
    assert detection.peaks[5, 0].tolist() == [40, 50, 0.7]
