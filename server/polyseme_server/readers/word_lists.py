"""Word lists as people type them, or save them from a spreadsheet."""

from pathlib import Path

from polyseme_server.readers.text_files import open_lines


def read_word_list(path: Path, encoding: str = "utf-8") -> list[str]:
    with open_lines(path, encoding) as lines:
        return [word for line in lines if (word := line.strip(" \t\r\n"))]
