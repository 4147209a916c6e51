"""Limits OpenCV and NumPy's BLAS to the calling thread while the tracker runs."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import cv2
from threadpoolctl import ThreadpoolController

_blas_pools = ThreadpoolController().select(user_api="blas").lib_controllers
_lock = threading.Lock()
_active_context_count = 0
_restore_callbacks = ExitStack()


@contextmanager
def limit_threads() -> Iterator[None]:
    """Disable the thread pools, and restore their sizes when the last active context exits.

    On the tracker's small windows a pool saves no time, and its busy-waiting workers use CPU.
    """
    global _active_context_count
    with _lock:
        if _active_context_count == 0:
            _restore_callbacks.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(0)
            for pool in _blas_pools:
                _restore_callbacks.callback(pool.set_num_threads, pool.get_num_threads())
                pool.set_num_threads(1)
        _active_context_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_context_count -= 1
            if _active_context_count == 0:
                _restore_callbacks.close()
