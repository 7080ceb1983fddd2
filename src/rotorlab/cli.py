"""The `rotorlab` command. Each subcommand imports only what it needs."""

import argparse
import io
import sys
from collections.abc import Sequence

from rotorlab.diagnose import commands as diagnose_commands
from rotorlab.errors import RotorlabError


def _train(profile: str | None, hours: float) -> int:
    from rotorlab.config.settings import load_settings
    from rotorlab.training.engine import train_for

    n_stored, n_planned = train_for(load_settings(profile), hours)
    print(f"The store has {n_stored} of the profile's {n_planned} runs.")
    return 0


def _init(folder: str) -> int:
    from rotorlab.project import init

    print(f"Wrote {len(init(folder))} files. In {folder}, run `dvc repro` for the demo.")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("rotorlab", description="Vibration fault diagnosis.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    diagnose_commands.add_to(commands)

    command = commands.add_parser("train", help="train a profile's most telling runs first")
    command.set_defaults(run=_train)
    command.add_argument("--hours", type=float, required=True, help="when to stop")
    command.add_argument("--profile", help="in place of the one that params.yaml names")

    command = commands.add_parser("init", help="start a project for `dvc repro`")
    command.set_defaults(run=_init)
    command.add_argument("folder", metavar="DIR")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may lie outside the console's code page
        sys.stdout.reconfigure(errors="backslashreplace")
    given = vars(_parser().parse_args(arguments))
    try:
        return given.pop("run")(**given)
    except (RotorlabError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
