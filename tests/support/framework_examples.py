"""The examples of docs/frameworks.md."""

import re
from pathlib import Path


def run_example(heading):
    """Run the Python example under that heading, and return its variables."""
    page = (Path(__file__).parents[2] / "docs" / "frameworks.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page.split(f"\n## {heading}\n")[1].split("\n## ")[0], re.DOTALL)
    variables = {"__name__": "__main__"}
    exec(example, variables)
    return variables
