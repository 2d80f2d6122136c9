"""What the server tells its gateway process."""

from collections.abc import Sequence
from dataclasses import dataclass

from polyseme_server.serving.access import Access


@dataclass(frozen=True)
class GatewaySettings:
    target: str  # where the gateway sends its calls
    grpc_port: int  # where users send theirs, for the page's snippets
    services: Sequence[str]  # full names: importing the handlers would bring in numba and FAISS
    access: Access
    allowed_hosts: Sequence[str]
    message_bytes: int
    creates_spaces: bool = False  # The server has a data folder.
    given_spaces: int = 0  # So many were named on the command line. They are listed first.
