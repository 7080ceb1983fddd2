"""The error that users see as one line."""

import sys
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from pathlib import Path


class RotorlabError(Exception):
    """A problem that the user can fix. The message names the file or key, and the cause."""


def suggest(wrong: object, choices: Iterable[object]) -> str:
    """The end of an error message: the nearest valid choice, then all if they are few."""
    names = [str(choice) for choice in choices]
    if not names:
        return "nothing can be set here"
    nearest = get_close_matches(str(wrong).lower(), names, n=1, cutoff=0)[0]
    listing = f" (valid: {', '.join(names)})" if len(names) <= 20 else ""
    return f"did you mean '{nearest}'?{listing}"


def check_output(path: Path | str, suffix: str) -> Path:
    """Refuse a path before the work starts. The suffix guards against writing over an input."""
    path = Path(path)
    if path.suffix.lower() != suffix or path.is_dir():
        raise RotorlabError(f"{path}: it should be a file whose name ends in {suffix}")
    if not path.parent.is_dir():
        raise RotorlabError(f"{path}: its folder does not exist")
    return path


def one_line(command: Callable[[], int | None]) -> int:
    """Run a command, and give its exit status. What a user can fix is one line, not a traceback."""
    try:
        return command() or 0
    except (RotorlabError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr)
        return 130
