"""Progress bars for long stages."""

import sys
import threading

from tqdm import tqdm


class _Bar(tqdm):
    monitor_interval = 0  # tqdm would leave a thread behind in the host program.


# tqdm's own lock is one of `multiprocessing`, and making it settles the host's start method.
_Bar.set_lock(threading.RLock())


def progress(stage: str, total: int | None, unit: str = " words") -> tqdm:
    """A bar on stderr. Stages under a second stay silent; a log file gets few updates."""
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules  # a terminal or a notebook
    return _Bar(
        desc=stage,
        total=total,
        unit=unit,
        unit_scale=total is None or total >= 1000,
        delay=1,
        mininterval=0.1 if is_watched else 5,
        dynamic_ncols=True,
    )
