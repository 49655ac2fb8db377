"""Reads a study's table: one reading a row, in any order, under a header that may follow a title."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bs4 import UnicodeDammit

from edge.lab.gauge.numbers import Cell, Mark, read_numbers
from edge.pipeline.errors import SetupError
from edge.pipeline.result import Reason

MAX_FILE_BYTES, MAX_READINGS = 10_000_000, 20_000
MAX_TITLE_LINES = 50
# Without a byte-order mark. The last takes any bytes, so names in other code pages stay distinct.
_ENCODINGS = ["utf-8", "cp1252", "latin-1"]
_SEPARATORS = ",;\t|"
_LABELS = ("part", "operator", "trial")
_HEADINGS = {
    "part": ("part", "parts", "sample"),
    "operator": ("operator", "appraiser", "inspector"),
    "trial": ("trial", "repeat", "replicate"),
    "value": ("value", "measurement", "reading"),
    "image": ("image", "path", "file", "imagepath", "imagefile", "filename"),
    "reference": ("reference", "referencevalue", "ref", "refvalue", "truevalue", "truth", "mastervalue"),
}
_COLUMN_OF = {heading: column for column, headings in _HEADINGS.items() for heading in headings}
_FILE_NAME = re.compile(r".*\.[a-z]{3,5}", re.IGNORECASE)

Row = tuple[int, dict[str, str]]


@dataclass(frozen=True, slots=True)
class Reading:
    """`value` is None until `image` has been measured."""

    line: int
    part: str
    operator: str
    trial: str
    value: float | None
    image: str
    reference: float | None


def read_readings(path: Path, mark: Mark | None = None) -> tuple[list[Reading], list[Reason]]:
    """The readings, and any warning. Raises a SetupError that names the line."""
    if not path.is_file():
        raise SetupError("no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise SetupError(f"the file is over the limit of {MAX_FILE_BYTES:,} bytes")
    text = UnicodeDammit(path.read_bytes(), user_encodings=_ENCODINGS).unicode_markup or ""
    if not text.strip():
        raise SetupError("the file is empty or not text; save the sheet as CSV")
    try:
        separator, columns, header = _find_header(text)
        rows = list(islice(_rows(text, separator, columns, header), MAX_READINGS + 1))
    except csv.Error as error:
        raise SetupError(f"not a CSV table: {error}") from None
    if not rows:
        raise SetupError("there is no reading under the header")
    if len(rows) > MAX_READINGS:
        raise SetupError(f"the table is over the limit of {MAX_READINGS:,} readings")
    if "image" not in columns and all(_FILE_NAME.fullmatch(row["value"]) for _, row in rows):
        rows = [(line, row | {"value": "", "image": row["value"]}) for line, row in rows]
    return _readings(rows, separator, mark)


def _readings(rows: list[Row], separator: str, mark: Mark | None) -> tuple[list[Reading], list[Reason]]:
    wanted = "value" if any(row.get("value") for _, row in rows) or "image" not in rows[0][1] else "image"
    for line, row in rows:
        if empty := [column for column in (*_LABELS, wanted) if not row[column]]:
            raise SetupError(f"line {line}: the {empty[0]} is empty")
    cells = [Cell(line, key, row[key]) for key in ("value", "reference") for line, row in rows if row.get(key)]
    values, doubt = read_numbers(cells, separator, mark)
    numbers = {(cell.line, cell.column): value for cell, value in zip(cells, values, strict=True)}
    readings = [
        Reading(
            line,
            **{label: " ".join(unicodedata.normalize("NFC", row[label]).split()) for label in _LABELS},
            value=numbers.get((line, "value")),
            image=row.get("image", ""),
            reference=numbers.get((line, "reference")),
        )
        for line, row in rows
    ]
    return readings, [Reason("decimal_mark_assumed", doubt)] if doubt else []


def _lines(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, [cell.strip() for cell in row]) for row in reader)


def _column(heading: str) -> str | None:
    """`Part no.`, `PART_ID` and `Value (%)` are `part`, `part` and `value`."""
    letters = re.sub(r"[(\[].*|[\W_]", "", heading[:100].casefold(), flags=re.DOTALL)
    return _COLUMN_OF.get(re.sub(r"(no|nr|number|id)$", "", letters)) or _COLUMN_OF.get(letters.removesuffix("name"))


def _find_header(text: str) -> tuple[str, dict[str, int], tuple[int, list[str]]]:
    """The first line that names the most columns, with the separator that shows them."""
    lines = [(mark, line) for mark in _SEPARATORS for line in islice(_lines(text[:100_000], mark), MAX_TITLE_LINES)]
    separator, (line, headings) = max(lines, key=lambda item: len({*map(_column, item[1][1])} - {None}))
    names = [_column(heading) for heading in headings]
    missing = [label for label in _LABELS if label not in names]
    if missing := missing + ([] if {"value", "image"} & {*names} else ["value or image"]):
        raise SetupError(
            f"no column is headed {', '.join(missing)}; the table needs one reading a row, under the headings "
            "part, operator, trial, and value or image"
        )
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        both = " and ".join(repr(heading) for heading in headings if _column(heading) == twice)
        raise SetupError(f"line {line}: the columns {both} both give the {twice}; rename one")
    return separator, {name: index for index, name in enumerate(names) if name}, (line, headings)


def _is_aside(row: dict[str, str]) -> bool:
    """An empty row, a remark, a row of units or a total. A reading mistaken for one leaves the study unbalanced."""
    is_total = row["part"].casefold().startswith(("total", "sum", "mean", "average"))
    return not row["operator"] and (is_total or not any(character.isdigit() for character in row["trial"]))


def _rows(text: str, separator: str, columns: dict[str, int], header: tuple[int, list[str]]) -> Iterator[Row]:
    header_line, headings = header
    for line, cells in _lines(text, separator):
        row = {column: cells[index] if index < len(cells) else "" for column, index in columns.items()}
        if line <= header_line or cells == headings or _is_aside(row):
            continue
        after_value = cells[columns.get("value", len(cells)) + 1 :][:1]
        if separator == "," and len(cells) > len(headings) and "".join(after_value).isdigit():
            raise SetupError(f"line {line} has more cells than the header; a decimal comma needs quotes or semicolons")
        yield line, row
