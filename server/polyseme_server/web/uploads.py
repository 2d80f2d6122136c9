"""Reads a file that was dropped on the page, with the readers of `polyseme index`.

It stores nothing: the page shows the records, and then writes them through the API.
"""

import asyncio
import codecs
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import web
from grpc import StatusCode

from polyseme_server.api.status import Forbidden, Unauthenticated
from polyseme_server.errors import SourceError
from polyseme_server.serving.access import Access
from polyseme_server.web import bodies
from polyseme_server.web.failures import failure

MAX_BYTES = 100 << 20  # of a file, and of its records: the page holds them all
_TYPE = "application/octet-stream"  # No HTML form can send it.


class Uploads:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._reader = ThreadPoolExecutor(1)

    async def handle(self, request: web.Request) -> web.StreamResponse:
        """Answers with a record a line, and then {"warnings": [...], "isTable": ...}."""
        refused = refusal(self._access, request, writes=True)
        if refused is not None:
            return refused
        name, encoding = request.query.get("name", "file"), request.query.get("encoding", "utf-8")
        heading = request.query.get("heading", "")
        try:
            with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
                await _receive(request, path := Path(folder) / "upload")
                loop = asyncio.get_running_loop()
                lines = await loop.run_in_executor(
                    self._reader, _read, path, name, encoding, heading
                )
        except SourceError as error:
            return failure(StatusCode.INVALID_ARGUMENT, f"{name}: {error}")
        except TimeoutError:
            return failure(StatusCode.DEADLINE_EXCEEDED, f"{name}: it stopped arriving", 408)
        response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
        await response.prepare(request)
        await bodies.write(request, response, lines)
        return response


def refusal(access: Access, request: web.Request, *, writes: bool) -> web.Response | None:
    """The reply to a caller who may not use the page's own routes."""
    try:
        access.check(request.headers.get("Authorization"), writes=writes)
    except Unauthenticated as error:
        return failure(StatusCode.UNAUTHENTICATED, str(error))
    except Forbidden as error:
        return failure(StatusCode.PERMISSION_DENIED, str(error))
    if request.content_type != _TYPE:
        return failure(StatusCode.INVALID_ARGUMENT, f"send it with `Content-Type: {_TYPE}`", 415)
    return None


async def _receive(request: web.Request, path: Path) -> None:
    _check_size(request.content_length or 0)
    with path.open("wb") as file:
        while part := await bodies.next_part(request):
            file.write(part)
            _check_size(file.tell())


def _read(path: Path, name: str, encoding: str, heading: str) -> bytes:
    from polyseme_server.readers.documents import read_upload  # It brings in NumPy.

    with path.open("rb") as file:
        if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            encoding = "utf-16"
    report: dict[str, object] = {}
    lines = bytearray()
    for record in read_upload(path, name, encoding, report, heading):
        lines += bodies.line(record)
        _check_size(len(lines))
    if not lines:
        raise SourceError("the file holds no documents")
    return bytes(lines + bodies.line(report))


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise SourceError(
            f"the page takes up to {MAX_BYTES >> 20} MiB of documents; `polyseme index` takes more"
        )
