"""A window of drawn frames. It uses Tk, because OpenCV's headless wheel has no windows."""

import time

import cv2

from puppet_pose.arrays import Image
from puppet_pose.errors import InputError

_SCREEN_FRACTION = 0.8
_MAX_FRAME_INTERVAL = 1.0


class Viewer:
    """Shows frames no faster than their stamps. Q, Escape or the close button closes it."""

    def __init__(self, title: str) -> None:
        import tkinter

        try:
            self._root = tkinter.Tk(className="puppet-pose")
        except tkinter.TclError as error:
            raise InputError(f"--show needs a desktop ({error}); use --overlay") from error
        self.is_closed = False
        self._previous_times: tuple[float, float] | None = None
        self._photo = tkinter.PhotoImage(master=self._root)
        tkinter.Label(self._root, image=self._photo, borderwidth=0).pack(expand=True)
        self._root.title(title)
        self._root.protocol("WM_DELETE_WINDOW", self._request_close)
        for key in ("q", "<Escape>"):
            self._root.bind(key, self._request_close)

    def show_image(self, image_bgr: Image, stamp: float) -> None:
        rows, columns = image_bgr.shape[:2]
        fit = min(self._root.winfo_screenwidth() / columns, self._root.winfo_screenheight() / rows)
        if (zoom := _SCREEN_FRACTION * fit) < 1:
            image_bgr = cv2.resize(image_bgr, None, fx=zoom, fy=zoom)
        data = cv2.imencode(".ppm", image_bgr)[1].tobytes()
        if self._previous_times:
            display_time = self._previous_times[1] + min(
                stamp - self._previous_times[0], _MAX_FRAME_INTERVAL
            )
            time.sleep(max(0.0, display_time - time.monotonic()))
        self._previous_times = (stamp, time.monotonic())
        self._photo.configure(data=data)
        self._root.update()

    def wait_until_closed(self) -> None:
        """Return when the user closes the window."""
        while not self.is_closed:
            self._root.update()
            time.sleep(0.02)

    def close(self) -> None:
        self._root.destroy()

    def _request_close(self, *_: object) -> None:
        self.is_closed = True
