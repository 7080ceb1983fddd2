"""Files that invite a wrong channel, rate or length: each is read rightly, or refused."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from test_files import CLEAN, RATE, TIME, X, Y, complaint, saved

from rotorlab.data.files import read_signal

N = np.arange(len(X))
WARM = (41 + Y / 10).round(1)


def table(head, form, *columns):
    return "".join([head and head + "\n", *map((form + "\n").format, *columns)])


def stamps(start, form):
    return (pd.Timestamp(start) + pd.to_timedelta(TIME, unit="s")).strftime(form)


def assert_is_x(signal, rate_hz=RATE):
    np.testing.assert_array_equal(signal.samples, np.float32(X))
    assert signal.rate_hz == pytest.approx(rate_hz, rel=2e-4)


@pytest.mark.parametrize(
    "form", ["{} g", "{}g", "{} m/s2", "ax:{}", "10:15:00.123 -> {}", "[{}]", "OVER"]
)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_column_of_decorated_numbers_never_vanishes(form, suffix, tmp_path):
    frame = pd.DataFrame({"a": map(form.format, X[:200]), "b": WARM[:200]})
    path = tmp_path / f"a{suffix}"
    (frame.to_csv if suffix == ".csv" else frame.to_excel)(path, index=False)
    for channel in (None, "a", 1, 2):
        assert "'a': it holds" in complaint(path, channel, RATE)
    assert read_signal(path, "b", RATE).channel == "b"


def test_text_in_parquet_and_a_dead_sensor_do_not_leave_the_temperature(tmp_path):
    pd.DataFrame({"a": X.astype(str), "b": WARM}).to_parquet(path := tmp_path / "a.parquet")
    assert "'a': it holds text" in complaint(path, None, RATE)
    dead = saved(tmp_path, table("accel,Temp (°C)", "0,{}", WARM))
    assert "several signals" in complaint(dead, None, RATE)


SLOW = N / 8000
READ = {  # the text, the rate that is given, and the right one
    "names beside": (table("id,x,state", "S{:05},{},ok", N, X), RATE, RATE),
    "two captures": (table("t (s),y,t (s),x", "{},{},{},{}", TIME, Y, SLOW, X), None, 8000),
    "minutes": (table("Time (min),x", "{},{}", TIME / 60, X), None, RATE),
    "unit in the name": (table("time_us,x", "{:.2f},{}", TIME * 1e6, X), None, RATE),
    "count of turns": (table("turns,x", "{},{}", TIME * 29.95, X), RATE, RATE),
    "turns and time": (table("turns,time,x", "{},{},{}", TIME * 9, TIME, X), None, RATE),
    "packets": (table("time (s),x", "{},{}", N // 240 / 50 + N // 240 % 2 / 99, X), RATE, RATE),
    "restarts": (table("time (s),x", "{},{}", N % 1000 / RATE, X), RATE, RATE),
    "rounded time": (table("time (s),x", "{:.4f},{}", SLOW, X), None, 8000),
    "midnight": (table("t,x", "{},{}", stamps("23:59:59.9", "%H:%M:%S.%f"), X), None, RATE),
    "one o'clock": (table("t,x", "{},{}", stamps("12:59:59.9", "%I:%M:%S.%f %p"), X), None, RATE),
    "padded": (table("y,x", "{},{}", [*Y, *Y], [*X, *[""] * len(X)]), RATE, RATE),
    "one row": (",".join(map(str, ["x", *X])), RATE, RATE),
    "trailing comma": (table("Time (ms),x,y", "{},{},{},", TIME * 1e3, X, Y), None, RATE),
    "unknown unit": (table("Time,x,p\nms,g,bar", "{},{},{}", TIME * 1e3, X, Y), None, RATE),
    "step": (table("Delta_X\t8.333333E-5\t\nX_Value\tx\tComment", "\t{}", X), None, RATE),
    "rate of each": (table("Sample rate,12000,12000\ny,x", "{},{}", Y, X), None, RATE),
    "open quote": (table('"Rig, 3\n\nt (s),x', "{},{}", TIME, X), None, RATE),
    "old Mac": (table("\nRig\n\nt (s),x", "{},{}", TIME, X).replace("\n", "\r"), None, RATE),
    "spaced commas": (table("n x", "{} {}", N, X).replace(".", ","), RATE, RATE),
    "all quoted": (table('"x"', '"{}"', X), RATE, RATE),
    "summary": (table("time (s),x", "{},{}", TIME, X) + "Mean,0.01\nMax,3.9\n", None, RATE),
}


@pytest.mark.parametrize(("text", "given", "rate_hz"), READ.values(), ids=READ)
def test_it_is_read_rightly(text, given, rate_hz, tmp_path):
    assert_is_x(read_signal(saved(tmp_path, text), "x", given), rate_hz)


KEPT, TWO = N % 540 < 512, (X, Y)
COMMAS = [[f"{value:.4f}".replace(".", ",") for value in values] for values in TWO]
REFUSED = {  # the text, the rate that is given, and the cause
    "count of turns": (table("turns,x", "{},{}", TIME * 29.95, X), None, "does not say"),
    "nameless turns": (table("", "{},{}", TIME * 29.95, X), None, "does not say"),
    "unknown unit": (table("Time (ticks),x", "{},{}", TIME, X), None, "has no unit"),
    "far too slow": (table("Time (s),x", "{},{}", TIME * 1e6, X), None, "0.012 Hz, which is not"),
    "rounded step": (table("Delta_X,0.000020\nx", "{}", X), None, "too few digits"),
    "whose clock": (table("t (s),t (s),x", "{},{},{}", TIME, SLOW, X), None, "gives 8000 Hz"),
    "dropouts": (table("time (s),x", "{},{}", TIME[KEPT], X[KEPT]), None, "has gaps"),
    "dropouts and a rate": (table("time,x", "{},{}", TIME[KEPT], X[KEPT]), RATE, "has gaps"),
    "ms dropouts": (table("time (s),x", "{:.3f},{}", TIME[KEPT], X[KEPT]), None, "has gaps"),
    "every fourth lost": (table("time (s),x", "{},{}", TIME[N % 4 > 0], X), None, "has gaps"),
    "padded and timed": (table("t (s),x", "{},{}", TIME, [*X[:999], *[""] * 2001]), None, "say"),
    "numbers above": (table("pump 4\n12000\n3000", "{}", X), RATE, "12000, in its first"),
    "small count": (table("4", "{}", X), RATE, "4, in its first"),
    "count below": (table("", "{}", [*X, 3000]), RATE, "3000, in its first or last"),
    "first time": (table("t,x", "{},{}", ["#REF!", *TIME[1:]], X), RATE, "row 2 holds '#REF!'"),
    "first sample": (table("x", "{}", ["0.1?2", *X]), RATE, "row 2 holds '0.1?2'"),
    "worded sample": (table("x", "{}", ["about 0.12", *X]), RATE, "number of cells"),
    "quoted blank": (table("x", "{}", [*X[:9], '""', *X]), RATE, "row 11 is blank"),
    "last sample": (table("x", "{}", [*X, "NaN"]), RATE, "row 3,002 holds 'NaN'"),
    "two headers": (CLEAN + CLEAN, RATE, "row 3,002 holds 'Accel X'"),
    "short row": (table("", "{} {}", [*X[:9], "", *X[10:]], Y), RATE, "number of cells"),
    "long row": (
        table("x,y", "{},{}", [*X[:999], "1,234.5", *X], [*Y, *Y]),
        RATE,
        "number of cells",
    ),
    "commas for both": (table("x,y", "{},{}", *COMMAS), RATE, "commas may both"),
    "the same, bare": (table("", "{},{}", *COMMAS), RATE, "commas may both"),
    "spectrum": (table("f (Hz),a", "{},{}", N, abs(X)), RATE, "looks like a spectrum"),
    "bare spectrum": (table("", "{},{}", N / 2, X**4), RATE, "looks like a spectrum"),
    "long windows": (pd.DataFrame(X.reshape(3, -1)).to_csv(), RATE, "may be windows"),
    "short windows": (pd.DataFrame(X.reshape(-1, 50)).to_csv(), RATE, "may be windows"),
    "an angle": (table("a,x", "{},{}", N % 400, X), RATE, "like a time or an angle"),
    "blank": (" \n\n", RATE, "only blank rows"),
    "binary": ("\0\1\2" * 99, RATE, "binary data"),
}


@pytest.mark.parametrize(("text", "given", "cause"), REFUSED.values(), ids=REFUSED)
def test_it_is_refused_by_its_cause(text, given, cause, tmp_path):
    assert cause in complaint(saved(tmp_path, text), 1, given)


@pytest.mark.parametrize(
    ("head", "name", "encoding"),
    [
        ("时间(μs),{}(g)", "驱动端", "gbk"),
        ("時間(μs),{}(g)", "加速度", "shift_jis"),
        ("Temps (\u00b5s),{} (m/s²)", "Accélération", "cp1252"),
        ("Zeit (\u00b5s),{} (°C)", "Größe", "cp1252"),
    ],
)
def test_a_header_in_a_code_page_keeps_its_names_and_units(head, name, encoding, tmp_path):
    path = saved(tmp_path, table(head.format(name), "{},{}", TIME * 1e6, X), encoding)
    assert_is_x(read_signal(path, name))


def test_an_encoding_can_be_stated(tmp_path):
    path = saved(tmp_path, table("Вибрация", "{}", X), "cp1251")
    assert read_signal(path, None, RATE, "cp1251").channel == "Вибрация"
    assert "unknown encoding: nope" in complaint(path, None, RATE, "nope")


def structs(*rows):
    return np.array([tuple(row.values()) for row in rows], [(key, object) for key in rows[0]])


NESTED = {  # the variables, the channel, and its rate if that is clear
    "own clocks": ({"a": {"t": TIME, "x": Y}, "b": {"t": SLOW, "x": X}}, "b.x", 8000),
    "struct array": ({"s": structs({"x": Y, "fs": RATE}, {"x": X, "fs": 8000})}, 2, 8000),
    "settings apart": ({"info": {"fs": RATE}, "data": {"x": X}}, None, RATE),
    "increment": ({"s": {"x_values": {"increment": 1 / RATE}, "y_values": X}}, None, RATE),
    "Name and Data": (
        {
            "X": structs({"Name": "", "Data": SLOW[:99]}, {"Name": "", "Data": TIME}),
            "Y": structs({"Name": "force", "Data": Y[:99]}, {"Name": "vibration", "Data": X}),
        },
        "vibration",
        RATE,
    ),
    "another's clock": ({"a": {"t": SLOW, "y": Y}, "b": {"x": X}}, "b.x", None),
    "another's rate": ({"a": {"fs": 8000, "y": Y}, "b": {"x": X}}, "b.x", None),
    "two clocks": ({"time1": SLOW, "time2": TIME, "x1": Y, "x2": X}, "x2", None),
    "the shaft's fs": ({"x": X, "fs": 29.95}, None, None),
}


@pytest.mark.parametrize(("variables", "channel", "rate_hz"), NESTED.values(), ids=NESTED)
def test_a_variable_takes_only_its_own_rate(variables, channel, rate_hz, tmp_path):
    savemat(path := tmp_path / "a.mat", variables)
    if rate_hz:
        assert_is_x(read_signal(path, channel), rate_hz)
    else:
        assert "--rate" in complaint(path, channel)
        assert_is_x(read_signal(path, channel, RATE))


def test_matlabs_own_bytes_and_an_array_of_windows_are_no_signal(tmp_path):
    with h5py.File(path := tmp_path / "a.mat", "w", userblock_size=512) as file:
        file["#subsystem#/MCOS"] = np.uint8(N % 7)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert "timetables and other objects" in complaint(path, None, RATE)
    np.save(path := tmp_path / "a.npy", X.reshape(50, -1))
    assert "may be windows" in complaint(path, 1, RATE)
