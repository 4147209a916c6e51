import cv2
from threadpoolctl import threadpool_info, threadpool_limits

from puppet_pose.threads import limit_threads


def test_opencv_thread_count_is_restored_after_outermost_context():
    original_count = cv2.getNumThreads()
    cv2.setNumThreads(3)
    with limit_threads():
        with limit_threads():
            pass
        limited_count = cv2.getNumThreads()
    final_count = cv2.getNumThreads()
    cv2.setNumThreads(original_count)
    assert (limited_count, final_count) == (1, 3)


def test_blas_uses_one_thread_only_inside_context():
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if "numpy" in pool["filepath"]}

    with threadpool_limits(2):
        original_count = get_thread_counts()
        with limit_threads():
            assert get_thread_counts() <= {1}
        assert get_thread_counts() == original_count
