"""The learning curves that an entry may carry: a CSV file with a header, and numbers below it."""

import csv
import io
import math
from pathlib import Path
from typing import NamedTuple

from ..documents import read_limited
from ..errors import UserError, one_line

CURVES_FILE = "curves.csv"
MAX_CURVES_BYTES = 2**21
_MOST_POINTS, _LARGEST_VALUE = 100, 1e100
_KNOWN_COLUMNS = {"cpu_seconds": ("CPU minutes", 1 / 60), "validation_delivered": ("Validation: delivered %", 100)}


class Curve(NamedTuple):
    x_name: str
    y_name: str
    points: list[tuple[float, float]]


def read_curves(path: Path) -> bytes:
    """The checked content of a file, or of the one in a training run's folder."""
    path = path / CURVES_FILE if path.is_dir() else path
    content = read_limited(path, MAX_CURVES_BYTES)
    try:
        header, *rows = _rows(content)
        if len(header) < 2 or not rows or not all(name.strip()[:1].isalpha() for name in header):
            raise ValueError("it needs a header that names two columns or more, with commas between them, and a row")
        for number, row in enumerate(rows, 1):
            if len(row) != len(header):
                raise ValueError(f"row {number} has {len(row)} cells for {len(header)} columns")
            for cell in filter(None, row):
                float(cell)
    except (ValueError, csv.Error) as error:
        raise UserError(f"{path} holds no learning curves: {one_line(error)}") from None
    return content


def learning_curve(path: Path) -> Curve:
    """Validation against CPU time, or for a file without those columns its first two. A long curve is thinned."""
    header, *rows = _rows(read_curves(path))
    names = [name.strip() for name in header]
    x = names.index("cpu_seconds") if "cpu_seconds" in names else int(names[0] == "validation_delivered")
    y = names.index("validation_delivered") if "validation_delivered" in names else int(x != 1)
    (x_name, x_unit), (y_name, y_unit) = (_KNOWN_COLUMNS.get(names[column], (names[column], 1)) for column in (x, y))
    points = [(float(row[x]) * x_unit, float(row[y]) * y_unit) for row in rows if row[x] and row[y]]
    points = [point for point in points if all(abs(value) < _LARGEST_VALUE for value in point)]  # NaN is not
    stride = math.ceil(len(points) / _MOST_POINTS) or 1
    return Curve(x_name, y_name, points[:-1:stride] + points[-1:])


def _rows(content: bytes) -> list[list[str]]:
    return [row for row in csv.reader(io.StringIO(content.decode("utf-8-sig"))) if row] or [[]]
