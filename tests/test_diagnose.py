"""Diagnosis without training, and the command line."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support import REPOSITORY

from rotorlab.cli import main
from rotorlab.data import simulator
from rotorlab.data.public import cwru, hit_self, ims2, mfpt
from rotorlab.data.sources import Public
from rotorlab.diagnose.diagnoser import diagnose
from rotorlab.diagnose.physics import PARTS, examine
from rotorlab.dsp import bearing_list, tracking
from rotorlab.dsp.bearings import BEARING_6205
from rotorlab.dsp.resampling import resample

RATE, SHAFT_HZ = 12_000, 27.3
TIME = np.arange(4 * RATE) / RATE
NOISE = np.random.default_rng(0).standard_normal(len(TIME))
ORDERS = BEARING_6205.orders


def simulated(*parts, seconds=4.0, drift=0.0):
    faults = tuple(simulator.Fault(part, 0.5) for part in parts)
    shaft_hz = SHAFT_HZ * (1 + drift * np.linspace(-0.5, 0.5, int(seconds * RATE)))
    return simulator.simulate(shaft_hz, faults, seed=1)[0]


def verdict(signal, error=1.0):
    finding = examine(signal, RATE, SHAFT_HZ * error, BEARING_6205)
    assert finding.verdict != "unsure" or "record " in finding.reason.rpartition(";")[2]
    return finding.verdict


def tone(hz):
    return np.sin(2 * np.pi * hz * TIME)


def impacts(hz):
    """With no slip at all."""
    since = TIME % (1 / hz)
    return np.exp(-900 * since) * np.sin(2 * np.pi * 3000 * since)


@pytest.mark.parametrize("error", [0.98, 1.02])
@pytest.mark.parametrize("part", PARTS)
def test_a_fault_is_named_with_the_speed_a_little_off(part, error):
    assert verdict(simulated(part), error) == part


@pytest.mark.parametrize("part", PARTS)
def test_impacts_that_never_slip_are_named_if_the_shaft_shows(part):
    assert verdict(impacts(ORDERS[part] * SHAFT_HZ) + 0.1 * tone(SHAFT_HZ) + 0.02 * NOISE) == part


@pytest.mark.parametrize("part", [*PARTS, "healthy"])
def test_a_drifting_speed_is_followed(part):
    signal = simulated(*{part} - {"healthy"}, drift=0.1)
    assert tracking.against_angle(signal, SHAFT_HZ / RATE)[1] == pytest.approx(0.1, abs=0.01)
    assert verdict(signal) == part


def test_noise_is_not_taken_for_a_drift():
    assert tracking.against_angle(NOISE, SHAFT_HZ / RATE)[1] == 0


@pytest.mark.parametrize("error", [2 / 3, 0.76, 0.88, 1.13, 1.2, 1.31, 3 / 2])
@pytest.mark.parametrize("part", PARTS)
def test_a_speed_far_off_never_gives_a_wrong_name(part, error):
    assert verdict(simulated(part), error) in (part, "unsure")


NO_FAULT = {
    "noise": NOISE,
    "spikes": NOISE**3,
    "a tone at a fault's rate": tone(ORDERS["outer"] * SHAFT_HZ),
    "tones that beat at a fault's rate": tone(3000) + tone(3000 + ORDERS["inner"] * SHAFT_HZ),
    "hum": sum(tone(50 * k) / k for k in range(1, 12)),
    "buzz": impacts(100),
    "unbalance": tone(SHAFT_HZ) + 0.3 * tone(2 * SHAFT_HZ),
    "gear mesh": (tone(23 * SHAFT_HZ) + tone(46 * SHAFT_HZ)) * (1 + 0.4 * tone(SHAFT_HZ)),
    "a cracked tooth": simulated("tooth"),
    "a rub": impacts(SHAFT_HZ / 2) + 0.3 * tone(SHAFT_HZ),
}


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("name", NO_FAULT)
def test_no_fault_is_named_where_there_is_none(name, noise):
    assert verdict(NO_FAULT[name] + noise * NOISE[::-1]) in ("healthy", "unsure")


def test_only_a_recording_that_is_long_and_fast_enough_is_healthy():
    assert verdict(simulated()) == "healthy"
    assert {verdict(simulated(seconds=s)) for s in (0.01, 0.1, 0.3, 1.0)} == {"unsure"}
    slow = resample(simulated("outer"), RATE, 2000)[0]
    assert examine(slow, 2000, SHAFT_HZ, BEARING_6205).verdict != "healthy"
    assert verdict(resample(resample(simulated(), RATE, 2000), 2000, RATE)[0]) == "unsure"
    assert verdict(NOISE) == verdict(0 * NOISE) == "unsure"
    assert examine(simulated(), 500, SHAFT_HZ, BEARING_6205).verdict == "unsure"


def test_the_parts_of_a_long_recording_must_not_contradict_each_other():
    healthy, inner, outer = (simulated(*parts, seconds=4.5) for parts in ((), ["inner"], ["outer"]))
    assert verdict(np.hstack([healthy, inner])) == "inner"
    assert verdict(np.hstack([outer, inner])) == "unsure"


def real(folder, reader, files, cache):
    dataset = Public(folder, files, reader.read).load(folder, cache)
    return [(r, r.label.split()[0], dataset.rate_hz) for r in dataset.recordings]


def test_real_faults_are_named_and_no_sound_bearing_is_blamed(mirror, tmp_path):
    """benchmarks/diagnosis.py does this for every recording, and spoils them in more ways."""
    for folder, reader, step in (("ims2", ims2, 8), ("mfpt", mfpt, 4), ("hit_self", hit_self, 9)):
        for r, truth, rate_hz in real(folder, reader, reader.files()[2::step], tmp_path):
            found = examine(r.signal[0], rate_hz, r.shaft_hz, r.bearing).verdict
            assert found == truth or (truth, found) == ("healthy", "unsure"), r.name


def test_real_faults_that_hardly_show_are_not_cleared(mirror, tmp_path):
    files = [file for file in cwru.files([]) if file.name[:3] in ("118", "119", "197", "198")]
    for r, truth, rate_hz in real("cwru", cwru, files, tmp_path):
        for error in (1, 1.2):
            found = examine(r.signal[0, : 3 * rate_hz], rate_hz, error * r.shaft_hz, r.bearing)
            assert found.verdict in (truth, "unsure"), r.name


def test_bearings_go_by_name_or_by_geometry():
    assert bearing_list.by_name("SKF 6205-2RS") == bearing_list.by_geometry("9,7.94,39.04")
    assert bearing_list.by_name("er-16k") == bearing_list.BEARINGS["ER16K"]


def test_one_bad_file_gets_one_line_and_the_others_are_diagnosed(tmp_path, capsys):
    names = [str(tmp_path / name) for name in ("a.npy", "b.npy", "c & d.npy")]
    for name, signal in zip(names, (simulated("outer"), np.ones(999), simulated()), strict=True):
        np.save(name, signal)
    options = f"--rate {RATE} --rpm {60 * SHAFT_HZ} --bearing 6205".split()
    page = tmp_path / "page.html"
    assert main(["diagnose", *names, *options, "--json", "--report", str(page)]) == 1
    out, err = capsys.readouterr()
    found = [(line["file"], line["verdict"]) for line in map(json.loads, out.splitlines())]
    assert found == [(names[0], "outer"), (names[2], "healthy")]
    assert err == f"error: {names[1]}: 'column 1' is constant; check the sensor and its cable\n"
    html = page.read_text(encoding="utf-8")
    assert html.count("<img") == 2
    assert "c &amp; d.npy: no bearing fault found" in html
    shown = diagnose(names[0], rate_hz=RATE, rpm=60 * SHAFT_HZ, bearing=6205)._repr_html_()
    assert shown in html

    code = "import sys; from rotorlab.cli import main; sys.exit(main() or 'torch' in sys.modules)"
    subprocess.run(
        [sys.executable, "-c", code, "diagnose", tmp_path / "a*.npy", *options], check=True
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--rpm 1800", "give one of --bearing, --geometry and --model"),
        ("--bearing 6205", "give the shaft's speed"),
        ("--rpm nan --bearing 6205", "give the shaft's speed"),
        ("--rpm 1800 --bearing 6305", "unknown bearing '6305'"),
        ("--rpm 1800 --geometry 9,39.04,7.94", "is no BALLS,BALL_MM,PITCH_MM"),
        ("--rpm 1800 --geometry 9,7,94,39,04", "is no BALLS,BALL_MM,PITCH_MM"),
        ("--rpm 1800 --bearing 6205 --report a.csv", "a.csv: it should be a file whose name ends"),
        ("--model params.yaml", "params.yaml: it is damaged, or not from `rotorlab fit`"),
    ],
)
def test_a_wrong_option_gets_one_line(options, cause, capsys, monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    assert main(["diagnose", "a.csv", *options.split()]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_init_never_overwrites(tmp_path, capsys):
    (tmp_path / "params.yaml").write_bytes(b"mine")
    assert main(["init", str(tmp_path)]) == 1
    assert "params.yaml exists, so nothing was written" in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"mine"]
