"""The learning curves that an entry may carry: a CSV file with a header, and numbers below it."""

import csv
import io
from pathlib import Path

from ..cli import UserError
from ..documents import one_line, read_limited

CURVES_FILE = "curves.csv"
MAX_CURVES_BYTES = 2**21


def read_curves(path: Path) -> bytes:
    """The checked content of a file, or of the one in a training run's folder."""
    path = path / CURVES_FILE if path.is_dir() else path
    content = read_limited(path, MAX_CURVES_BYTES)
    try:
        header, *rows = [row for row in csv.reader(io.StringIO(content.decode("utf-8-sig"))) if row] or [[]]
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
