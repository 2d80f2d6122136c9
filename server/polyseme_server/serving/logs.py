"""The server's log: one JSON object a line, on standard error. JSON escapes control characters."""

import json
import logging
import traceback
from datetime import UTC, datetime
from typing import Any

LEVELS = ("debug", "info", "warning", "error")

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class _JsonFormatter(logging.Formatter):
    def __init__(self, show_error_text: bool) -> None:
        super().__init__()
        self._show_error_text = show_error_text

    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "pid": record.process,
            "message": record.getMessage(),
        }
        entry |= {key: value for key, value in vars(record).items() if key not in _STANDARD_FIELDS}
        if record.exc_info and (error := record.exc_info[1]):
            entry["exception"] = type(error).__name__
            entry["stack"] = [
                f"{frame.filename}:{frame.lineno} {frame.name}"
                for frame in traceback.extract_tb(error.__traceback__)
            ]
            if self._show_error_text:  # It can quote a caller's words.
                entry["exception_text"] = str(error)
        return json.dumps(entry, default=str)


def set_up_logging(level: str = "info") -> None:
    """What a caller passes as `extra` becomes fields."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter(show_error_text=level == "debug"))
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("polyseme_server").setLevel(level.upper())
