"""The `rotorlab` command. Each subcommand imports only what it needs."""

import argparse
import io
import sys
from collections.abc import Sequence

from rotorlab.diagnose import commands as diagnose_commands
from rotorlab.errors import one_line


def _train(profile: str | None, hours: float) -> int:
    from rotorlab.config.settings import load_settings
    from rotorlab.training.engine import train_for

    n_stored, n_planned = train_for(load_settings(profile), hours)
    print(f"The store has {n_stored} of the profile's {n_planned} runs.")
    return 0


def _publish(profile: str, replace: bool) -> int:
    from rotorlab.config.settings import load_settings
    from rotorlab.report.publish import publish

    print(publish(load_settings(profile), replace))
    return 0


def _init(folder: str, upgrade: bool) -> int:
    from rotorlab import project

    if upgrade:
        print(f"Upgraded. The old notebooks and dvc.yaml are in {project.upgrade(folder)}.")
    else:
        print(
            f"Wrote {len(project.init(folder))} files. In {folder}, run `dvc repro` for the demo."
        )
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("rotorlab", description="Vibration fault diagnosis.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    diagnose_commands.add_to(commands)

    command = commands.add_parser("train", help="train a profile seed by seed, cheapest first")
    command.set_defaults(run=_train)
    command.add_argument("--hours", type=float, required=True, help="when to stop")
    command.add_argument("--profile", help="in place of the one that params.yaml names")

    command = commands.add_parser("publish", help="say which published runs a new report lacks")
    command.set_defaults(run=_publish, profile="paper")
    command.add_argument("--replace", action="store_true", help="drop them, and publish it")

    command = commands.add_parser("init", help="start a project for `dvc repro`")
    command.set_defaults(run=_init)
    command.add_argument("folder", metavar="DIR")
    command.add_argument("--upgrade", action="store_true", help="renew its notebooks and dvc.yaml")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may lie outside the console's code page
        sys.stdout.reconfigure(errors="backslashreplace")
    given = vars(_parser().parse_args(arguments))
    return one_line(lambda: given.pop("run")(**given))
