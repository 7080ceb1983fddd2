"""The `rotorlab` command. Each subcommand imports only what it needs."""

import argparse
import io
import json
import sys
from collections.abc import Sequence
from glob import glob
from pathlib import Path

from rotorlab.dsp.bearing_list import BEARINGS, GEOMETRY
from rotorlab.errors import RotorlabError, check_output


def _expanded(name: str) -> list[str]:
    """Windows leaves wildcards to the program."""
    matches = [] if Path(name).exists() else sorted(glob(name))  # noqa: PTH207
    return matches or [name]


def _diagnose(files: list[str], as_json: bool, report: str | None, **settings: object) -> int:
    from rotorlab.diagnose import Diagnoser

    page = check_output(report, ".html") if report else None
    diagnoser, sections, failed = Diagnoser(**settings), [], False  # type: ignore[arg-type]
    if page:
        from rotorlab.report import diagnosis as html
        from rotorlab.report.pages import html_page
    for file in (file for name in files for file in _expanded(name)):
        try:
            result = diagnoser(file)
        except RotorlabError as error:
            failed = True
            print(f"error: {error}", file=sys.stderr)
            sections += [html.refusal(str(error))] if page else []
        else:
            print(json.dumps(result.to_dict()) if as_json else result, flush=True)
            sections += [html.section(result)] if page else []
    if page:
        page.write_text(html_page("".join(sections), "rotorlab diagnosis"), encoding="utf-8")
    return int(failed)


def _fit(manifest: str, out: str, **settings: object) -> int:
    from rotorlab.fit import fit

    print(fit(manifest, out, **{k: v for k, v in settings.items() if v is not None}))  # type: ignore[arg-type]
    return 0


def _train(profile: str | None, hours: float) -> int:
    from rotorlab.config import load_settings
    from rotorlab.training.priority import train_for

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

    command = commands.add_parser("diagnose", help="name the fault in recordings")
    command.set_defaults(run=_diagnose)
    add = command.add_argument
    add(
        "files",
        nargs="+",
        metavar="FILE",
        help="CSV, TSV, text, XLSX, MAT, NPY, WAV, Parquet, TDMS or UFF",
    )
    add("--rate", dest="rate_hz", type=float, metavar="HZ", help="if the file does not say")
    add("--channel", help="a name, a unique part of one, or a number from 1")
    add("--rpm", type=float, metavar="N", help="the shaft's speed")
    add("--bearing", metavar="NAME", help=", ".join(BEARINGS))
    add("--geometry", metavar=GEOMETRY.partition("[")[0], help=f"for any other bearing: {GEOMETRY}")
    add(
        "--model",
        metavar="MODEL.onnx",
        help="from `rotorlab fit`, in place of a speed and a bearing",
    )
    add("--json", dest="as_json", action="store_true", help="print one JSON object per file")
    add("--report", metavar="FILE.html", help="write the evidence to this page")

    command = commands.add_parser("fit", help="train RotorNet on your recordings")
    command.set_defaults(run=_fit)
    add = command.add_argument
    add("manifest", metavar="MANIFEST", help="a CSV with file, label and rate_hz")
    add("--out", required=True, metavar="MODEL.onnx")
    add("--steps", type=int, help="how long to train")
    add("--device", choices=("auto", "cpu", "cuda"))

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
