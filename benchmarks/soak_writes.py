"""The soak's writers. Each has keys of its own, so it knows what they must hold."""

import time
from collections.abc import Callable

import grpc
import numpy as np

from benchmarks.soak_requests import Wrong
from polyseme import Client, PolysemeError

_KEYS, _BATCH = 2000, 20
_PAUSE_SECONDS = 0.02


class Writer:
    def __init__(self, client: Client, number: int, rows: np.ndarray) -> None:
        self._client, self._number, self._rows = client, number, rows
        self._random = np.random.default_rng(number)
        self.entries: dict[str, int] = {}  # each key's row, as acknowledged

    def step(self) -> None:
        """Write a batch, and read it back over another connection."""
        keys = [f"{self._number}/{n}" for n in self._random.choice(_KEYS, _BATCH, replace=False)]
        if self.entries and self._random.random() < 0.3:
            self._acknowledged(lambda: self._client.delete(keys))
            self.entries = {key: row for key, row in self.entries.items() if key not in keys}
        else:
            rows = self._random.integers(len(self._rows), size=_BATCH).tolist()
            fields = [{"writer": self._number, "row": row} for row in rows]
            self._acknowledged(lambda: self._client.upsert(keys, self._rows[rows], fields))
            self.entries.update(zip(keys, rows))
        found = self._client.neighbors(vector=self._rows[0], k=_BATCH, allow=keys, with_fields=True)
        held = {key: fields["row"] for key, fields in zip(found.words, found.fields or [])}
        if held != {key: self.entries[key] for key in keys if key in self.entries}:
            raise Wrong("an acknowledged write is not seen")
        time.sleep(_PAUSE_SECONDS)

    def lost(self, client: Client) -> int:
        """How many of its keys differ from what was acknowledged."""
        found = client.top_words(0, _KEYS, filters={"writer": self._number}).words
        vectors = dict(zip(found, client.vectors(found)))
        return sum(
            key not in vectors
            or key not in self.entries
            or not np.array_equal(vectors[key], self._rows[self.entries[key]])
            for key in {*vectors, *self.entries}
        )

    def _acknowledged(self, write: Callable[[], object]) -> None:
        """The client does not repeat a write whose worker died. These are safe to repeat."""
        for _ in range(50):
            try:
                write()
                return
            except PolysemeError as error:
                if error.code is not grpc.StatusCode.UNAVAILABLE:
                    raise
                time.sleep(0.1)
        raise Wrong("a write is never acknowledged")
