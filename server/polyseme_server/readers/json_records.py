"""JSON Lines, a JSON list of objects, or one JSON object that maps keys to their content."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from polyseme_server.errors import SourceError
from polyseme_server.readers import limits
from polyseme_server.readers.records import Batch, ReadOptions, ReadReport
from polyseme_server.readers.streams import Source
from polyseme_server.readers.text_files import decode_lines
from polyseme_server.readers.typed_tables import PART_ROWS, Part, read_parts


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    yield from read_parts(json_parts(source, options.encoding), options, report)


def json_parts(source: Source, encoding: str) -> Iterator[Part]:
    records = _records(decode_lines(source.stream, encoding, limits.MAX_JSON_BYTES))
    while some := list(itertools.islice(records, PART_ROWS)):
        if not all(isinstance(record, dict) and record for record in some):
            raise SourceError('expected JSON objects, such as {"id": "a", "vector": [0.5, 1]}')
        names = dict.fromkeys(name for record in some for name in record)
        yield {name: [record.get(name) for record in some] for name in names}


def _records(lines: Iterator[str]) -> Iterator[Any]:
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    head = list(itertools.islice(filled, 2))
    if len(head) == 2 and head[0][1].strip().endswith("}") and head[1][1].strip()[0] in "{\ufeff":
        for number, line in itertools.chain(head, filled):
            yield _parse(line.strip().removeprefix("\ufeff"), number)
        return
    start = ""
    for number, line in head:  # With the blank lines, so that an error names the right one.
        start += "\n" * (number - 1 - start.count("\n")) + line
    whole = _parse("".join(itertools.chain([start], lines)), 1)
    if not isinstance(whole, dict):
        yield from whole if isinstance(whole, list) else [whole]
    elif all(isinstance(content, dict) for content in whole.values()):
        yield from (content | {"key": key} for key, content in whole.items())
    elif all(isinstance(content, list) for content in whole.values()):
        yield from ({"key": key, "vector": content} for key, content in whole.items())
    else:
        yield whole


def _parse(text: str, line: int) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", "a value is too large")
        line += getattr(error, "lineno", 1) - 1
        raise SourceError(f"line {line}: not valid JSON ({reason})") from None
