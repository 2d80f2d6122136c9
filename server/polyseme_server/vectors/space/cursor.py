"""Where a scan of a space's entries has come to. The server keeps nothing of it."""

import re
from typing import NamedTuple

from polyseme_server.errors import InvalidRequest, Unsupported, quoted
from polyseme_server.vectors.space.space import Space

_TEXT = re.compile(r"(.+)\.([0-9]{1,10})\.([0-9]{1,10})")


class Cursor(NamedTuple):
    """The ranks that are left. Writes and compactions move no entry to another rank."""

    build: str  # the one that gave the entries their ranks
    start: int
    stop: int  # Later entries are newer than the scan. Without them it ends, however many come.

    @classmethod
    def read(cls, space: Space, text: str) -> "Cursor":
        """Empty text starts a scan."""
        build = space.build.info.first_build or space.build.info.build
        if not text:
            return cls(build, 0, space.next_rank)
        parts = _TEXT.fullmatch(text)
        if not parts:
            raise InvalidRequest("cursor", f"{quoted(text)} is not a next_cursor that Scan gave")
        if parts[1] != build:
            raise Unsupported(
                f"cursor: it is from another build than space {quoted(space.name)} has now; "
                "start the scan again"
            )
        return cls(build, int(parts[2]), int(parts[3]))

    def text(self) -> str:
        return f"{self.build}.{self.start}.{self.stop}"
