"""Showing that kernels are being compiled, which takes seconds on a fresh install."""

import threading
from typing import Any

from numba.core import event
from tqdm import tqdm

from polyseme_server.progress import progress


class _CompileProgress(threading.local):
    """Inside `with`, whatever numba compiles on this thread is counted on a progress bar."""

    is_on = False
    _bar: tqdm | None = None

    def __enter__(self) -> None:
        self.is_on = True

    def __exit__(self, *error: object) -> None:
        self.is_on = False
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def count(self, steps: int) -> None:
        if self._bar is None:
            self._bar = progress("Compiling for this machine, once", None, " steps")
            self._bar.unit_scale = False
        self._bar.update(steps)


compile_progress = _CompileProgress()


class _Listener(event.Listener):
    def on_start(self, compilation: Any) -> None:
        if compile_progress.is_on:
            compile_progress.count(0)

    def on_end(self, compilation: Any) -> None:
        if compile_progress.is_on:
            compile_progress.count(1)


event.register("numba:compile", _Listener())
