"""What `polyseme.open`, `build` and `create` find through the package's entry point."""

from polyseme_server.local.building import build, create
from polyseme_server.local.transport import Transport

__all__ = ["Transport", "build", "create"]
