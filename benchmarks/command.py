"""The command line that the benchmarks share."""

import argparse
from collections.abc import Callable

import pandas as pd

from rotorlab.config.settings import load_settings


def run(about: str, prefix: str, *checks: Callable) -> None:
    """Run the checks that are named, or all. Each takes the `paper` settings, and gives rows."""
    known = {check.__name__: check for check in checks}
    parser = argparse.ArgumentParser(description=about.splitlines()[0])
    parser.add_argument("checks", nargs="*", help=f"any of {', '.join(known)}; by default, all")
    names = parser.parse_args().checks or list(known)
    if unknown := set(names) - set(known):
        parser.error(f"unknown check: {', '.join(unknown)}")
    settings = load_settings("paper")
    folder = settings.root / "reports" / "benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        table = pd.DataFrame(known[name](settings))
        table.to_csv(folder / f"{prefix}{name}.csv", index=False, lineterminator="\n")
        print(table.to_string(index=False, max_rows=40))
