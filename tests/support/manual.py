"""Reads the manual's pages, and takes their examples apart."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
_BLOCK = r"^```(?P<language>\w*)\n(?P<code>(?:(?!```).*\n)*)```$"


class Command(NamedTuple):
    """`output` is what the page shows as printed by it."""

    line: str
    output: str | None


def text_of(page):
    return PAGES[page].read_text("utf-8")


def blocks(text, language):
    return [found["code"] for found in re.finditer(_BLOCK, text, re.MULTILINE) if found["language"] == language]


def prose(text):
    return re.sub(_BLOCK, "", text, flags=re.MULTILINE)


def saved_files(text):
    """The blocks after a paragraph that says "Save this as `NAME`", by name."""
    found = re.finditer(r"Save (?:this|it) as `(?P<name>[^`]+)`(?:.+\n)+\n" + _BLOCK, text, re.MULTILINE)
    return {each["name"]: each["code"] for each in found}


def commands(text):
    """The shell examples, a command at a time. A text block straight after one is its last command's output."""
    found = []
    for block in re.finditer(_BLOCK + r"(?:\n\n```text\n(?P<output>[^`]*)```)?", text, re.MULTILINE):
        if block["language"] == "sh":
            *others, last = filter(None, block["code"].replace("\\\n", "").splitlines())
            found += [*(Command(line, None) for line in others), Command(last, block["output"])]
    return found


def run_example(heading, page="frameworks.md"):
    """Run the Python example under that heading, and return its variables."""
    (example,) = blocks(text_of(page).split(f"\n## {heading}\n")[1].split("\n## ")[0], "python")
    variables = {"__name__": "__main__"}
    exec(example, variables)
    return variables
