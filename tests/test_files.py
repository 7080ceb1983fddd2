"""Users' recordings, in every format and as people really save them."""

import h5py
import numpy as np
import pandas as pd
import pytest
import pyuff
import soundfile
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat, wavfile

from rotorlab.data.files import columns
from rotorlab.data.files import signals as files
from rotorlab.data.files.signals import read_signal
from rotorlab.errors import RotorlabError

RATE = 12_000
X, Y = np.random.default_rng(0).standard_normal((2, 3000)).round(4)
TIME = np.arange(len(X)) / RATE
TABLE = pd.DataFrame({"Time (s)": TIME, "Accel X": X, "Accel Y": Y})
CLEAN = TABLE.to_csv(index=False)
HEAD, *BODY = CLEAN.splitlines()


def write_mat73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        group = file.create_group("rig")
        group.attrs["MATLAB_class"] = np.bytes_("struct")
        for name, values in {"accel_x": X[None], "accel_y": Y[None], "Fs": [[1.0 * RATE]]}.items():
            group.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_tdms(path):
    with TdmsWriter(path) as file:
        about = {"wf_increment": 1 / RATE}
        file.write_segment(
            [ChannelObject("g", n, TABLE[n].to_numpy(), about) for n in TABLE.columns[1:]]
        )


def write_uff(path):
    for node, name in enumerate(TABLE.columns[1:], 1):
        place = {"rsp_node": node, "rsp_dir": 3, "ref_node": 0, "ref_dir": 0}
        kinds = {
            "abscissa_spec_data_type": 17,
            "ordinate_spec_data_type": 12,
            "orddenom_spec_data_type": 0,
        }
        found = {"type": 58, "binary": 0, "func_type": 1, "id1": name, "abscissa_spacing": 1}
        pyuff.UFF(str(path)).write_sets(
            found | place | kinds | {"data": TABLE[name].to_numpy(), "x": TIME}, "add"
        )


def write_workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(["Notes"]).to_excel(book, sheet_name="About")
        TABLE.to_excel(book, sheet_name="Run", startrow=3, startcol=1, index=False)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["rig/x"], file["rig/y"] = X, Y
        file["rig"].attrs["sample_rate"] = RATE


WRITERS = {
    "a.h5": write_hdf5,
    "a.npz": lambda path: np.savez(path, x=X, y=Y, sample_rate=RATE),
    "a.xls": lambda path: TABLE.to_csv(path, sep="\t", index=False),
    "2031.03.05": lambda path: TABLE.to_csv(path, index=False),
    "a.csv": lambda path: path.write_text(CLEAN, encoding="utf-8"),
    "a.TSV": lambda path: TABLE.to_csv(path, sep="\t"),
    "a.txt": lambda path: np.savetxt(path, TABLE, "%14.8f", header="t x y"),
    "a.xlsx": write_workbook,
    "a.mat": lambda path: savemat(path, {"run": {"fs": RATE, "rate": 25, "raw": {"x": X, "y": Y}}}),
    "v73.mat": write_mat73,
    "a.npy": lambda path: np.save(path, TABLE.to_numpy()),
    "a.wav": lambda path: wavfile.write(path, RATE, np.float32([X, Y]).T),
    "a.parquet": lambda path: TABLE.assign(
        **{"Time (s)": pd.to_datetime(TIME, unit="s")}
    ).to_parquet(path),
    "a.tdms": write_tdms,
    "a.uff": write_uff,
}


def complaint(path, *given):
    with pytest.raises(RotorlabError) as caught:
        read_signal(path, *given)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)
    return str(caught.value)


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "é a.csv").write_bytes(text.encode(encoding))
    return tmp_path / "é a.csv"


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_signal_and_its_rate(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    for number, expected in ((1, X), (2, Y)):
        signal = read_signal(path, number)
        np.testing.assert_allclose(signal.samples, expected, atol=1e-6)
        assert signal.rate_hz == pytest.approx(RATE, rel=1e-6)
    assert "it has several signals" in complaint(path)
    if name in ("a.txt", "a.mat", "v73.mat", "a.npy"):  # a time with no unit, or a bare `fs`
        assert read_signal(path, 1, 48_000).rate_hz == 48_000
    else:
        assert "the stated rate gives 48000 Hz, but its" in complaint(path, 1, 48_000)


def test_flac_gives_its_samples_and_its_rate(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", X / 8, RATE, "PCM_24")
    np.testing.assert_allclose((signal := read_signal(path)).samples, X / 8, atol=1e-6)
    assert signal.rate_hz == RATE
    path.write_bytes(path.read_bytes()[:4000])
    assert "truncated" in complaint(path)


@pytest.mark.parametrize("riff", [0, 36, 2**32 - 1])
@pytest.mark.parametrize("data", [0, 1000, 6000, 6044, 0x7FFF_FFFF, 2**32 - 1])
def test_a_wav_with_wrong_sizes_is_read_whole(riff, data, tmp_path):
    wavfile.write(path := tmp_path / "a.wav", RATE, samples := np.int16(1000 * X))
    wav = bytearray(path.read_bytes())
    wav[4:8], wav[40:44] = riff.to_bytes(4, "little"), data.to_bytes(4, "little")
    path.write_bytes(wav + b"LIST\4\0\0\0INFO" * (data == 6000))
    np.testing.assert_array_equal(read_signal(path).samples, samples)


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_or_empty_file_is_refused(name, tmp_path):
    WRITERS[name](path := tmp_path / name)
    whole = path.read_bytes()
    is_text = name.lower().endswith(("sv", "txt", "xls", "05"))
    path.write_bytes(
        whole[: whole.index(b"\n", len(whole) // 3) + 12 if is_text else len(whole) // 3]
    )
    assert "truncated" in complaint(path, 1)
    path.write_bytes(b"")
    assert complaint(path).endswith("it is empty")


SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
AS_SAVED = {
    "semicolons": (SEMICOLONS, "utf-8"),
    "byte-order mark": (CLEAN, "utf-8-sig"),
    "Excel's Unicode text": (SEMICOLONS.replace(";", "\t").replace("\n", "\r\n"), "utf-16"),
    "Windows": ("Prüfstand é\r\n" + SEMICOLONS.replace("\n", "\r\n"), "cp1252"),
    "instrument": (f"Rig 3, bearing 6205\nSampling rate: 12 kHz\nGain,1,1\n\n{CLEAN}", "utf-8"),
    "units": ("\n".join(["Time,Accel X,Accel Y", "s,m/s²,g", *BODY]), "utf-8"),
    "milliseconds": (
        TABLE.assign(**{"Time (s)": TIME * 1000}).to_csv().replace("(s)", "[ms]"),
        "utf-8",
    ),
    "empty rows": ("\n\n".join([",,", HEAD, ",,", *BODY[:99], ",,", *BODY[99:], ",,"]), "utf-8"),
    "footer": (f"{CLEAN}End of data\n", "utf-8"),
    "trailing separator": (CLEAN.replace("\n", ",\n"), "utf-8"),
    "typeset minus": (CLEAN.replace(",-", ",\u2212"), "utf-8"),
    "spaces after commas": (CLEAN.replace(",", ", "), "utf-8"),
    "quoted commas": (TABLE.to_csv(index=False, decimal=","), "utf-8"),
    "coarse time": (TABLE.round({"Time (s)": 5}).to_csv(index=False), "utf-8"),
    "time stamps": (TABLE.assign(**{"Time (s)": pd.to_datetime(TIME, unit="s")}).to_csv(), "utf-8"),
}


@pytest.mark.parametrize(("text", "encoding"), AS_SAVED.values(), ids=AS_SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(text, encoding, tmp_path):
    signal = read_signal(saved(tmp_path, text, encoding), "accel x")
    np.testing.assert_array_equal(signal.samples, np.float32(X))
    assert signal.rate_hz == pytest.approx(RATE, abs=0.2)


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(map(str, X)),
        "\n".join(map(str, X)).replace(".", ","),
        "Accel (m/s2)\n" + "\n".join(map(str, X)).replace(".", ","),
        pd.DataFrame(X).to_csv(),
        pd.DataFrame({"n": range(1, 3001), "x": X, "rpm": 1797, "state": "ok"}).to_csv(index=False),
        pd.DataFrame({"Time (s)": TIME.round(1), "x": X}).to_csv(index=False),
    ],
    ids=range(6),
)
def test_one_signal_needs_no_channel_and_a_rate_is_never_guessed(text, tmp_path):
    path = saved(tmp_path, text)
    np.testing.assert_array_equal(read_signal(path, rate_hz=RATE).samples, np.float32(X))
    assert "does not say its sampling rate" in complaint(path)


def test_a_channel_is_a_name_a_unique_part_or_a_number_and_never_the_time(tmp_path):
    path = saved(tmp_path, CLEAN)
    assert {read_signal(path, channel).channel for channel in ("ACCEL Y", "y", "2", 2)} == {
        "Accel Y"
    }
    for channel in ("accel", "time", 0, 3):
        assert complaint(path, channel).endswith("1 'Accel X', 2 'Accel Y'")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE.assign(**{"Accel X": 0.5}), "'Accel X' is constant"),
        (TABLE.assign(**{"Accel X": np.where(TIME[2] == TIME, np.nan, X)}), "row 4 is blank"),
        (TABLE.assign(**{"Accel X": np.where(X > 0, "NaN", X)}), "row 2 holds 'NaN'"),
        (TABLE.assign(**{"Accel X": np.where(TIME[2] == TIME, "#DIV/0!", X)}), "row 4 holds '#DIV"),
        (TABLE.drop(range(1000, 1400)), "'Time (s)' is uneven or has gaps"),
        (TABLE.set_axis(["time", "x", "y"], axis=1).assign(time=TIME * 1000), "'time' has no unit"),
        (TABLE[["Time (s)"]], "it holds no signal"),
        (TABLE[:0], "no table of numbers"),
    ],
)
def test_a_bad_signal_is_refused_with_its_cause(table, cause, tmp_path):
    assert cause in complaint(saved(tmp_path, table.to_csv(index=False)), 1)


def test_an_ambiguous_comma_is_not_guessed(tmp_path):
    assert "may be one number or two" in complaint(saved(tmp_path, "3,14\n2,71\n" * 20), 1, RATE)


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_past_the_limit_is_refused(name, tmp_path, monkeypatch):
    WRITERS[name](path := tmp_path / name)
    for module, limit in ((columns, "MAX_SAMPLES"), (files, "MAX_BYTES")):
        with monkeypatch.context() as patch:
            patch.setattr(module, limit, 1000)
            assert "past the size limit of 1,000" in complaint(path, 1)
