"""Progress bars for long stages."""

import sys

from tqdm import tqdm


def progress(stage: str, total: int | None, unit: str = " words") -> tqdm:
    """A bar on stderr. Stages under a second stay silent; a log file gets few updates."""
    return tqdm(
        desc=stage,
        total=total,
        unit=unit,
        unit_scale=total is None or total >= 1000,
        delay=1,
        mininterval=0.1 if sys.stderr.isatty() else 5,
        dynamic_ncols=True,
    )
