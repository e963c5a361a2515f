"""Reads the text files and tables that users bring, however an editor or a spreadsheet saved them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path

import charset_normalizer
import numpy as np
from numpy.typing import NDArray

from theodolite.errors import InputError

MAX_BYTES = 256 << 20
HEADER_WITHIN_LINES = 100
DELIMITERS = ",;\t| "
# Thousands may be set off by the other mark, an apostrophe or a space.
NUMBERS = {
    mark: re.compile(rf"[+-]?(\d*|[1-9]\d{{0,2}}([{other}'\u2019\s]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?")
    for mark, other in (".,", ",.")
}
UNGROUP = {mark: re.compile(rf"[^\deE+\-{mark}]") for mark in NUMBERS}
COMMENT = re.compile(r"#(?!N/A$|\S+[!?]$)")  # but not a spreadsheet's error, such as #DIV/0!
BLANKS = ("", "nan", "na", "#n/a")


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """Returns a file's text, with line ends as newlines and no byte-order mark."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > max_bytes:
        raise InputError(f"{path}: is above the limit of {max_bytes:,} bytes")
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path}: is not text; save it as UTF-8 text or CSV")
    return io.StringIO(str(text), newline=None).read()


def _key(heading: str) -> str:
    """Normalises a heading, so that `Azimuth (deg)` matches `azimuth_deg`."""
    return "".join(re.findall("[a-z0-9]+", heading.casefold()))


def _bare(cell: str) -> str:
    return cell.replace("\N{MINUS SIGN}", "-").removeprefix("'").rstrip("° ")


class Table:
    """Columns of text by name. `lines` has each row's line number, and `headings` the file's own words and units."""

    def __init__(
        self, path: Path, columns: dict[str, list[str]], lines: list[int], headings: Mapping[str, str] = {}
    ) -> None:
        self.path, self.lines, self.headings, self._columns = path, lines, headings, columns
        self._mark = self._decimal_mark()

    def _decimal_mark(self) -> str:
        """The first cell that is a number with only one of the marks decides for the whole table."""
        pointed = False
        for cell in map(_bare, chain.from_iterable(self._columns.values())):
            marks = [mark for mark, form in NUMBERS.items() if form.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
            pointed |= bool(marks) and "." in cell
        return "." if pointed else ","

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")

    def texts(self, name: str) -> list[str]:
        return self._columns[name]

    def numbers(self, name: str, blanks: bool = False) -> NDArray[np.float64]:
        """Returns a column as finite numbers. With `blanks`, an empty cell is NaN."""
        cells = self._columns[name]
        rows = [row for row, cell in enumerate(cells) if not (blanks and cell.casefold() in BLANKS)]
        values = np.full(len(self), np.nan)
        if self._mark == ".":
            with suppress(ValueError):  # plain numbers, all at once
                values[rows] = [float(cells[row]) for row in rows]
        for row in np.compress(~np.isfinite(values[rows]), rows).tolist():
            values[row] = self._number(_bare(cells[row]))
            if not math.isfinite(values[row]):
                raise self.error(row, f"{name} is {cells[row][:40]!r}, not a number such as 12{self._mark}5")
        return values

    def _number(self, cell: str) -> float:
        with suppress(ValueError):
            if NUMBERS[self._mark].fullmatch(cell):
                return float(UNGROUP[self._mark].sub("", cell).replace(",", "."))
        return math.nan

    def flags(self, name: str) -> NDArray[np.bool_]:
        words = [{"true": "1", "false": "0"}.get(cell.casefold(), cell) for cell in self._columns[name]]
        return Table(self.path, {name: words}, self.lines).numbers(name) != 0

    def utc_seconds(self, name: str, blanks: bool = False) -> NDArray[np.float64]:
        """Returns ISO 8601 times as Unix times, taking UTC if no zone is given. Other date orders are ambiguous."""
        values = np.full(len(self), np.nan)
        for row, cell in enumerate(self._columns[name]):
            if cell or not blanks:
                try:
                    instant = datetime.fromisoformat(cell.removesuffix("UTC").strip().replace("/", "-"))
                except ValueError:
                    raise self.error(
                        row, f"{name} is {cell[:40]!r}, not a time such as 2030-06-21T14:05:09.5Z"
                    ) from None
                values[row] = instant.replace(tzinfo=instant.tzinfo or UTC).timestamp()
        return values


def _rows(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from error


def read_table(path: Path, required: Mapping[str, Sequence[str]], optional: Mapping[str, Sequence[str]] = {}) -> Table:
    """Each mapping is from a column's name to other headings that it may have. Other columns are passed over.

    The header is the first line that has the required columns, and shows the delimiter.
    """
    text = read_text(path)
    names = {_key(heading): name for name, others in {**optional, **required}.items() for heading in (name, *others)}
    missing = list(required)
    for delimiter in DELIMITERS:
        rows = _rows(path, text, delimiter)
        for line, header in islice(rows, HEADER_WITHIN_LINES):
            found = [names.get(_key(heading)) for heading in header]
            missing = min(missing, [name for name in required if name not in found], key=len)
            if not missing:
                if twice := [name for name in found if name and found.count(name) > 1]:
                    raise InputError(f"{path}, line {line}: two columns are {twice[0]}")
                return _body(path, header, {name: at for at, name in enumerate(found) if name}, rows)
    raise InputError(f"{path}: has no column headed {' or '.join(missing)}")


def _body(path: Path, header: list[str], places: dict[str, int], rows: Iterator[tuple[int, list[str]]]) -> Table:
    columns: dict[str, list[str]] = {name: [] for name in places}
    lines: list[int] = []
    headings = {name: header[at] for name, at in places.items()}
    for line, cells in rows:
        if cells == header or COMMENT.match(cells[0]):
            continue
        if not lines and not any(re.match(r"[^\w/^]*\d", cell) for cell in cells):  # a row of units
            headings = {name: " ".join([headings[name], *cells[at : at + 1]]) for name, at in places.items()}
            continue
        if any(cells[len(header) :]):
            raise InputError(f"{path}, line {line}: has {len(cells)} cells under {len(header)} headings")
        lines.append(line)
        for name, at in places.items():
            columns[name].append(cells[at] if at < len(cells) else "")
    if not lines:
        raise InputError(f"{path}: has no rows under its header")
    return Table(path, columns, lines, headings)
