"""Channels to a server, and the stubs on them."""

import itertools
from types import ModuleType
from typing import Any

import grpc

from polyseme._call import STUBS, Call


class Connection:
    """What Client and AsyncClient share."""

    _grpc: ModuleType = grpc

    def __init__(
        self,
        address: str = "localhost:50051",
        space: str | None = None,
        *,
        timeout: float = 30.0,
        connections: int = 1,
    ) -> None:
        """`space` may be left out when one is served. `timeout` is each call's, in seconds.

        A connection reaches one worker of a server. Calls take turns over several `connections`.
        """
        if connections < 1:
            raise ValueError(f"connections must be at least 1, not {connections}")
        self.address = address
        self.space = space
        self.timeout = timeout
        options = [
            ("grpc.use_local_subchannel_pool", 1),  # Equal channels would share one connection.
            ("grpc.max_receive_message_length", -1),  # The server has the limit.
        ]
        self._channels = [self._grpc.insecure_channel(address, options) for _ in range(connections)]
        methods = [
            {name: method for stub in STUBS for name, method in vars(stub(channel)).items()}
            for channel in self._channels
        ]
        self._methods = itertools.cycle(methods)

    def _start(self, call: Call[Any], request: Any) -> Any:
        """What the stub gives: a response or a stream of them, to be awaited if asynchronous."""
        if self.space:
            request.space = self.space
        timeout = self.timeout * call.patience if call.timeout is None else call.timeout
        return next(self._methods)[call.method](request, timeout=timeout)
