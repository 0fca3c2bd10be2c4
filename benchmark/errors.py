"""The error for mistakes that the user can put right, and the wording of common ones."""

from typing import Any


class UserError(Exception):
    """Something that the user can put right. It is shown as one line, with no traceback."""


def no_such(kind: str, name: object, choices: Any, error: type[Exception] = UserError) -> Exception:
    return error(f"there is no {kind} {name!r:.80}; choose from {', '.join(choices)}")


def one_line(error: object, limit: int = 500) -> str:
    return " ".join(str(error).split())[:limit]
