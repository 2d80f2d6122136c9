"""What `polyseme.open`, `build`, `create` and `train` find through the package's entry point."""

from polyseme_server.local.building import build, create, train
from polyseme_server.local.transport import Transport

__all__ = ["Transport", "build", "create", "train"]
