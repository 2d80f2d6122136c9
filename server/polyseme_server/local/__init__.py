"""What `polyseme.open` and `polyseme.build` find through the package's entry point."""

from polyseme_server.local.building import build
from polyseme_server.local.transport import Transport

__all__ = ["Transport", "build"]
