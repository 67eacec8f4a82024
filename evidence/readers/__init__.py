"""Reads a claim's number from the raw bytes of a log or an output file."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from evidence.claims import Read
from evidence.documents import decode
from evidence.readers import json_pieces, json_values, notebooks, patterns, tables
from evidence.record import Cut

MAX_BYTES = 101 << 20  # the largest log, with its marker


class Output:
    """One log or file, decoded once however many claims read it."""

    def __init__(
        self, name: str, data: bytes, cut: Cut | None = None, reads: Sequence[Read] = ()
    ) -> None:
        """`reads`, if given, are all that will be asked of it."""
        self.name, self._data, self._cut, self._reads = name, data, cut, reads

    @cached_property
    def text(self) -> str:
        if self.name in ("stdout", "stderr"):
            return self._data.decode("utf-8-sig", "replace")
        return decode(self._data)

    @cached_property
    def shown(self) -> str:
        """The text as a person would see it on a terminal, or under a notebook's cells."""
        notebook = self.name.lower().endswith(".ipynb")
        return patterns.as_shown(notebooks.output_text(self.json) if notebook else self.text)

    @cached_property
    def _searched(self) -> patterns.Text:
        return patterns.Text(self.shown)

    @cached_property
    def json(self) -> Any:
        lines = self.name.lower().endswith((".jsonl", ".ndjson"))
        return json_pieces.Lines(self._data) if lines else json_pieces.load(self._data)

    @cached_property
    def table(self) -> tables.Table:
        return tables.Table(self._data, self._reads)

    def number(self, read: Read) -> Decimal:
        """Raises Unreadable unless exactly one sound number is there."""
        if read.json_pointer is not None:
            return json_values.number_at(self.json, read.json_pointer, read.decimal_mark)
        if read.column is not None:
            return self.table.number(read)
        if self._cut:
            return patterns.number_in_cut_log(self._data, self._cut, read)
        return self._searched.number(read)
