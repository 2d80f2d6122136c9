"""Reads what is typed or pasted on the page, so that the page has no parsers of its own."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from grpc import StatusCode

from polyseme_server.errors import SourceError
from polyseme_server.serving.access import Access
from polyseme_server.web import bodies
from polyseme_server.web.failures import failure
from polyseme_server.web.uploads import refusal

MAX_BYTES = 1 << 20
_SHOWN_ROWS, _SHOWN_COLUMNS = 4, 30
_READER = ThreadPoolExecutor(1)

Reader = Callable[[str, dict[str, str]], dict[str, Any]]  # of a text and the request's query


def text_route(access: Access, read: Reader) -> Handler:
    """A handler that answers with what `read` makes of the request's body."""

    async def handle(request: web.Request) -> web.StreamResponse:
        refused = refusal(access, request, writes=False)
        if refused is not None:
            return refused
        body = bytearray()
        try:
            while part := await bodies.next_part(request):
                body += part
                if len(body) > MAX_BYTES:
                    raise SourceError(f"the text is over the limit of {MAX_BYTES >> 20} MiB")
            text, loop = body.decode(errors="replace"), asyncio.get_running_loop()
            reply = await loop.run_in_executor(_READER, read, text, dict(request.query))
        except SourceError as error:
            return failure(StatusCode.INVALID_ARGUMENT, str(error))
        except TimeoutError:
            return failure(StatusCode.DEADLINE_EXCEEDED, "the text stopped arriving", 408)
        return web.json_response(reply)

    return handle


def read_words(text: str, chosen: dict[str, str]) -> dict[str, Any]:
    """The words, and the table's first rows. The user may choose its `column` and `heading`."""
    from polyseme_server.readers.pasted import read_pasted  # It brings in NumPy.

    table = read_pasted(text)
    width = min(max(map(len, table.rows), default=0), _SHOWN_COLUMNS)
    if len(table.rows) < 2:  # The page offers no choice then, so an earlier one must not count.
        chosen = {}
    columns: dict[str, int | None] = {"all": None} | {str(at): at for at in range(width)}
    table = replace(
        table,
        column=columns.get(chosen.get("column", ""), table.column),
        has_heading={"yes": True, "no": False}.get(chosen.get("heading", ""), table.has_heading),
    )
    rows = [(row + [""] * width)[:width] for row in table.rows[:_SHOWN_ROWS]]
    return {
        "words": table.words(),
        "rows": rows,
        "column": table.column,
        "hasHeading": table.has_heading,
    }


def read_value(text: str, _: dict[str, str]) -> dict[str, Any]:
    """The type of a field's value, and what an entry would store of it as a table's cell."""
    from polyseme_server.readers.cells import ColumnTypes, cell_type

    types, row = ColumnTypes(), {"value": text}
    types.observe(row)
    type_ = cell_type(text)
    is_unclear = type_ == "number" and bool(types.warnings())
    return {"type": type_, "value": types.convert(row).get("value", text), "isUnclear": is_unclear}
