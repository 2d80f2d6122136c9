"""The keys that a source has given so far, in 24 bytes each. A dict would take six times that."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

_LONGEST_RUN = 1 << 23  # Merging two runs takes room for copies.


class SeenKeys:
    """From keys to integers. It is a few sorted runs, and two of like length are merged."""

    def __init__(self) -> None:
        self._runs: list[np.ndarray] = []  # (3, keys) int64: a key's two hashes, and its value

    def add(self, values: Mapping[str, int]) -> None:
        """For keys that are new."""
        if not values:
            return
        run = np.vstack([_hashes(values), list(values.values())])
        while self._runs and self._runs[-1].shape[1] <= min(2 * run.shape[1], _LONGEST_RUN):
            run = np.hstack([self._runs.pop(), run])
        self._runs.append(run.take(run[0].argsort(kind="stable"), axis=1))

    def among(self, keys: Sequence[str]) -> dict[str, int]:
        """Those of the keys that have been added, with their values."""
        (first, second), found = _hashes(keys), {}
        for firsts, seconds, values in self._runs:
            places, ends = firsts.searchsorted(first), firsts.searchsorted(first, "right")
            for at in np.flatnonzero(places < ends).tolist():
                for place in range(places[at], ends[at]):
                    if seconds[place] == second[at]:
                        found[keys[at]] = int(values[place])
        return found


def _hashes(keys: Collection[str]) -> np.ndarray:
    """(2, keys). With one hash, two of a billion keys would be taken for one in 3% of builds."""
    return np.array([list(map(hash, keys)), [hash(key + ".") for key in keys]], np.int64)
