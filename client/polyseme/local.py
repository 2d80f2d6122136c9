"""Spaces in this process, with no server. The server's package does the work, as a plug-in."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

from polyseme._space_calls import Metric, width
from polyseme.client import Client

Folder = str | os.PathLike[str]


class LocalClient(Client):
    """A Client whose requests go straight to the server's handlers. `open` makes one.

    Threads and forked processes may share it. Pickled, it opens the same folder again.
    """

    _limits_messages = False  # Nothing is serialised, so only `batch_size` splits an upsert.

    def __init__(
        self,
        path: Folder | None,
        timeout: float,
        limits: Mapping[str, int] | None,
        context_model: Folder | None = None,
    ) -> None:
        self._limits = dict(limits or {})
        self._transport = _engine().Transport(path, self._limits, context_model)
        self.path: Path = self._transport.path
        self.address, self.space, self.timeout = str(self.path), None, timeout

    def _send(self, method: str, request: Any, timeout: float) -> list[Any]:
        return self._transport.send(method, request, timeout)

    def _duplex(self, method: str, timeout: float) -> "_Exchanges":
        return _Exchanges(partial(self._send, method))

    def close(self) -> None:
        self._transport.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return LocalClient, (self.path, self.timeout, self._limits, self._transport.context_model)

    def __repr__(self) -> str:
        return f"polyseme.open({self.address!r})"


class _Exchanges:
    """In this process there is no call to keep open."""

    def __init__(self, send: Callable[[Any, float], list[Any]]) -> None:
        self._send = send
        self._responses: Iterator[Any] = iter(())

    def exchange(self, request: Any, deadline: float) -> Any:
        if request is not None:
            self._responses = iter(self._send(request, deadline - time.monotonic()))
        return next(self._responses)

    def close(self) -> None:
        pass


def open(
    path: Folder | None = None,
    *,
    timeout: float = math.inf,
    limits: Mapping[str, int] | None = None,
    context_model: Folder | None = None,
) -> LocalClient:
    """The space in a folder, or else the starter space, with every method of Client.

    `limits` changes some of those that `describe` lists, such as `{"k": 50_000}`.
    `context_model` is a masked language model to read sentences with: a hub name or a folder.
    """
    return LocalClient(path, timeout, limits, context_model)


def build(
    source: Any,
    path: Folder,
    *,
    senses: int | Literal["auto"] | None = None,
    replace: bool = False,
    keys: Literal["words", "ids", "auto"] | None = None,
    **options: Any,
) -> LocalClient:
    """Make a space of a file, KeyedVectors, a DataFrame or (keys, matrix), and open it.

    The options are those of `polyseme build`, such as `half=True` or `key_column="sku"`.
    """
    _engine().build(source, path, {"senses": senses, "replace": replace, "keys": keys} | options)
    return open(path)


def create(path: Folder, dimensions: int | None = None, metric: Metric = "cosine") -> LocalClient:
    """Make an empty space in a new folder, and open it. Its keys are exact ids.

    Without `dimensions` it takes no entries, and holds only collections of documents.
    """
    _engine().create(path, width(dimensions), metric)
    return open(path)


def train(
    corpus: Folder | Iterable[str | list[str]],
    path: Folder,
    *,
    dimensions: int | None = None,
    replace: bool = False,
    **options: Any,
) -> LocalClient:
    """Learn word vectors from a file, a folder or texts, make a space of them, and open it.

    The options are those of `polyseme train`, such as `epochs=10` or `phrases=False`.
    """
    _engine().train(corpus, path, {"dimensions": dimensions, "replace": replace} | options)
    return open(path)


def _engine() -> Any:
    from importlib.metadata import entry_points  # It would add a fifth to `import polyseme`.

    for entry in entry_points(group="polyseme", name="local"):
        return entry.load()
    raise ModuleNotFoundError(
        "only Polyseme's client is installed, and a space in this process needs the whole package. "
        "In the Polyseme checkout, run: pip uninstall polyseme-client && pip install ."
    )
