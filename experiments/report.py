"""Where experiments put their figures and tables."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Words are text, also those with dollar signs.
matplotlib.rcParams.update({"text.parse_math": False, "font.size": 9})
_MARKUP = re.compile(r"[\\`*_<>\[\]|&$~]")


def new_figure(width: float, height: float) -> Figure:
    return Figure((width, height), dpi=100, layout="constrained")


class Report:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._tables: dict[str, list[dict[str, Any]]] = {}

    def add_figure(self, name: str, figure: Figure) -> None:
        figure.savefig(self._folder / f"{name}.png", metadata={"Software": None})

    def add_table(self, name: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        self._tables[name] = [dict(zip(headings, row, strict=True)) for row in rows]

    def save(self) -> None:
        lines = []
        for name, rows in self._tables.items():
            lines += [f"## {name}", "", _line(rows[0]), _line("---" for _ in rows[0])]
            lines += [*(_line(row.values()) for row in rows), ""]
        (self._folder / "tables.md").write_text("\n".join(lines), encoding="utf-8")
        (self._folder / "tables.json").write_text(json.dumps(self._tables, indent=2) + "\n")


def _line(cells: Iterable[Any]) -> str:
    texts = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "| " + " | ".join(_MARKUP.sub(r"\\\g<0>", text) for text in texts) + " |"
