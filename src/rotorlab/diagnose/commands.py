"""The commands `rotorlab diagnose` and `rotorlab fit`. Each imports only what it needs."""

import json
import sys
from glob import glob
from pathlib import Path
from typing import Any

from rotorlab.data.disk import written_whole
from rotorlab.dsp.bearing_list import BEARINGS, GEOMETRY, ORDERS
from rotorlab.errors import RotorlabError, check_output


def _expanded(name: str) -> list[str]:
    """Windows leaves wildcards to the program."""
    matches = [] if Path(name).exists() else sorted(glob(name))  # noqa: PTH207
    return matches or [name]


def _diagnose(files: list[str], as_json: bool, report: str | None, **settings: object) -> int:
    from rotorlab.diagnose.diagnoser import Diagnoser

    page = check_output(report, ".html") if report else None
    diagnoser, sections, failed = Diagnoser(**settings), [], False  # type: ignore[arg-type]
    if page:
        from rotorlab.diagnose import page as html
        from rotorlab.report.html import html_page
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
    if page and failed and page.exists():
        print(f"error: {page}: not replaced, since a file could not be read", file=sys.stderr)
    elif page:
        with written_whole(page) as out:
            out.write(html_page("".join(sections), "rotorlab diagnosis").encode(errors="replace"))
    return int(failed)


def _fit(manifest: str, out: str, **settings: object) -> int:
    from rotorlab.fit import fit

    print(fit(manifest, out, **{k: v for k, v in settings.items() if v is not None}))  # type: ignore[arg-type]
    return 0


def add_to(commands: Any) -> None:
    """`commands` are the subparsers of the `rotorlab` command."""
    command = commands.add_parser("diagnose", help="name the fault in recordings")
    command.set_defaults(run=_diagnose)
    add = command.add_argument
    add(
        "files", nargs="+", metavar="FILE", help="text, Excel, MAT, NumPy, HDF5, WAV, TDMS and more"
    )
    add("--rate", dest="rate_hz", type=float, metavar="HZ", help="wins over any guess")
    add("--encoding", metavar="NAME", help="of text files, such as gbk or shift_jis")
    add("--channel", help="a name, a unique part of one, or a number from 1")
    add("--rpm", type=float, metavar="N", help="the shaft's speed")
    add("--bearing", metavar="NAME", help=", ".join(BEARINGS))
    add("--geometry", metavar=GEOMETRY.partition("[")[0], help=f"for any other bearing: {GEOMETRY}")
    add("--orders", metavar=ORDERS.partition("[")[0], help=f"from the maker's catalogue: {ORDERS}")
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
    add("--overwrite", action="store_true", help="replace the model if it exists")
    add("--encoding", metavar="NAME", help="of the manifest, such as gbk or shift_jis")
    add("--steps", type=int, help="how long to train")
    add("--device", choices=("auto", "cpu", "cuda"))
