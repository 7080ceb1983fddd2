"""Random tables in random layouts give the samples that were written, or an error."""

import numpy as np
import pytest

from rotorlab.data.files import read_signal
from rotorlab.errors import RotorlabError

N_TABLES = 200
TITLES = ["Rig 3, bearing 6205", "Prüfstand é", "", "Date: 2031-03-05", "Gain;1;1", "# run 7"]
FAULTS = ["#VALUE!", "NaN", "OVER", "0.1g", "1.2.3", "-", "1e999"]


def write_table(path, rng, fault=None):
    """The channel to ask for, its samples, its rate, and whether the file says that rate."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    n_rows, n_signals = pick(60, 300, 1500), pick(1, 2, 4)
    rate_hz, form = (
        pick(1000, 12_000, 25_600),
        pick("{:.4f}", "{:.6e}", "{:+.2f}", "{:g}", "{:.0f}"),
    )
    separator = pick(",", ", ", ";", "\t", "|", " ")
    decimal = "." if "," in separator else pick(".", ",")
    values = pick(3, 500) * rng.standard_normal((n_signals, n_rows)) + pick(0, 2048)
    cells = {f"ch_{k}": list(map(form.format, own)) for k, own in enumerate(values, 1)}
    channel = int(rng.integers(n_signals)) + 1
    samples = np.float32([float(cell) for cell in cells[f"ch_{channel}"]])
    if fault is not None:
        cells[f"ch_{channel}"][rng.integers(1, n_rows - 1)] = fault
    headed, timed = pick(True, True, False), pick(True, False)
    if timed:
        name, scale = pick(("Time(s)", 1), ("t[ms]", 1e3), ("time", 1)) if headed else ("t", 1)
        cells = {name: [f"{scale * n / rate_hz:.9f}" for n in range(n_rows)]} | cells
    if pick(False, False, True):
        cells = {"index": list(map(str, range(1, n_rows + 1)))} | cells
    if pick(False, False, True):
        cells["state"] = ["ok"] * n_rows
    end = pick("", "", separator)
    rows = [
        separator.join(row).replace(".", decimal) + end for row in zip(*cells.values(), strict=True)
    ]
    above = [pick(*TITLES) for _ in range(pick(0, 0, 1, 3))] + [separator.join(cells)] * headed
    text = pick("\n", "\r\n", "\r").join([*above, *rows, *pick([], [""], ["", "End of data", ""])])
    path.write_bytes(text.encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252")))
    return channel, samples, rate_hz, timed


@pytest.mark.parametrize("damaged", [False, True])
def test_a_random_table_is_never_misread(damaged, tmp_path):
    path, n_read = tmp_path / "a.csv", 0
    for seed in range(N_TABLES):
        fault = FAULTS[seed % len(FAULTS)] if damaged else None
        channel, samples, rate_hz, timed = write_table(path, np.random.default_rng(seed), fault)
        try:
            signal = read_signal(path, channel, None if timed else rate_hz)
        except RotorlabError as error:
            assert str(error).startswith(f"{path}: "), seed
            assert "damaged or not" not in str(error), seed
        else:
            assert not damaged, seed
            np.testing.assert_array_equal(signal.samples, samples, str(seed))
            assert signal.rate_hz == pytest.approx(rate_hz, rel=1e-6), seed
            n_read += 1
    assert damaged or n_read > 0.95 * N_TABLES
