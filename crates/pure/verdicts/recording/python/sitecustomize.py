"""Starts recording in every Python of a check, then runs the `sitecustomize` that this one hides."""

import os
import sys


def _start():
    # type: () -> None
    folder = os.path.dirname(__file__)
    try:
        if sys.version_info >= (3, 7):  # noqa: UP036
            __import__("hotpod_recording").start()
    except OSError:
        # The current folder is gone, which is no business of ours.
        pass
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


_start()
