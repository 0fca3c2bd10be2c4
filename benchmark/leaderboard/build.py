"""The leaderboard's built files. They depend on the entries alone, so that CI can compare them byte for byte."""

import json
import re
from pathlib import Path
from urllib.parse import quote

import jinja2

from ..results.tables import cell, cell_heading, csv_row, formatted, to_csv
from .boards import read_boards
from .charts import charts_of
from .marl_eval import marl_eval

BUILT_BY = "Built by `switchfl leaderboard`"


def build(root: Path) -> dict[str, bytes]:
    """The content of each file, by its name."""
    boards, templates = read_boards(root), _templates()
    charts, plot = {board.key: charts_of(board, root) for board in boards}, templates.get_template("plot.svg.j2")
    texts = {
        "README.md": templates.get_template("tables.md.j2").render(boards=boards),
        "index.html": templates.get_template("page.html.j2").render(boards=boards, charts=charts),
        "marl-eval.json": json.dumps(marl_eval(boards), separators=(",", ":")) + "\n",
        **{f"{board.key}.svg": plot.render(board=board, charts=charts[board.key]) for board in boards},
    }
    rows = [
        csv_row(row.rank, row.result, row.summary)
        | {"router": row.entry.name, "authors": ", ".join(row.entry.authors), "description": row.entry.description}
        | {"reproduced": row.entry.reproduction is not None, "folder": row.folder, "training_seeds": len(row.results)}
        for board in boards
        for rows in board.tracks.values()
        for row in rows
    ]
    return {name: text.encode() for name, text in texts.items()} | {"results.csv": to_csv(rows)}


def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__)),
        autoescape=jinja2.select_autoescape(["html.j2", "svg.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.globals.update(cell=cell, cell_heading=cell_heading, formatted=_formatted_or_dash, built_by=BUILT_BY)
    templates.filters.update(markdown=markdown_text, url=lambda link: quote(link, safe=":/?#&=%@+,;~"))
    templates.filters.update(cpu_minutes=_cpu_minutes)
    return templates


def _cpu_minutes(budget: str) -> str:
    """The figure by which a training cost sorts, where it is worded as SwitchFL's learners word it."""
    found = re.search(r"(\d[\d,]{0,12}(?:\.\d+)?) CPU minutes", budget)
    return found[1].replace(",", "") if found else ""


def _formatted_or_dash(name: str, value: float | None) -> str:
    return "-" if value is None else formatted(name, value)


def markdown_text(text: str) -> str:
    """One line in which nothing is markup, a link, a formula or a table's bar."""
    markup = r"[\\`*\[\]<>&|~$#!@]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\."
    return re.sub(markup, lambda found: f"\\{found[0]}", " ".join(text.split()))
