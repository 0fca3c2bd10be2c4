"""The docs' examples for other frameworks."""

import re
from pathlib import Path


def run_example(heading, page="frameworks.md"):
    """Run the Python example under that heading, and return its variables."""
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    (example,) = re.findall(r"```python\n(.*?)```", text.split(f"\n## {heading}\n")[1].split("\n## ")[0], re.DOTALL)
    variables = {"__name__": "__main__"}
    exec(example, variables)
    return variables
