import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import edit, write_manifest

from rotorlab.config.settings import load_settings
from rotorlab.data.files import manifest
from rotorlab.data.recordings import Dataset, Recording
from rotorlab.data.windows.splits import Windowing, split
from rotorlab.diagnose import Diagnoser
from rotorlab.dsp.bearings import BEARING_6205
from rotorlab.errors import RotorlabError
from rotorlab.training.datasets import Data

CLEAN = (
    "file,label,rate_hz,rpm\n0.npy,healthy,12000,1797.5\n1.npy,usé,12000,900\n2.npy,usé,12000,900\n"
)


def read(folder, text, encoding="utf-8"):
    write_manifest(folder).write_bytes(text.encode(encoding))
    return manifest.read("rig", folder / "manifest.csv")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace(",", ";").replace(".5", ",5").replace("\n", "\r\n"), "cp1252"),
        (CLEAN.replace("label", " Label ").replace("rate_hz", "Rate (Hz)"), "utf-8-sig"),
        (CLEAN.replace(",", "\t").replace("12000", "12,000"), "utf-16"),
        (CLEAN.replace("rpm\n", "rpm\n,,Hz,rev/min\n"), "utf-8"),
        ("My rig, 2026\n\n" + CLEAN.replace("\n", "\n,,,\n"), "utf-8"),
        (CLEAN.replace("2.npy,usé", "2.npy,Use\u0301").replace("12000", "12 000"), "utf-8"),
        ("\n".join(CLEAN.split()[i] for i in (0, 3, 1, 2)), "utf-8"),
    ],
)
def test_a_manifest_as_people_save_it_reads_like_a_clean_one(text, encoding, tmp_path):
    clean, other = read(tmp_path, CLEAN), read(tmp_path, text, encoding)
    assert other.checksum == clean.checksum
    assert other.classes == ("healthy", "usé")
    assert [60 * recording.shaft_hz for recording in other.recordings] == [1797.5, 900, 900]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1.npy", "0.npy", "same recording is listed as 'healthy' and 'usé', on line 2"),
        ("1.npy", "2.npy", "same recording is listed twice"),
        ("1.npy", "9.npy", "line 3: .*9.npy: no such file"),
        ("healthy,12000", "healthy,", "line 2: .*0.npy: it does not say its sampling rate"),
        ("healthy,12000", 'healthy,"500,000"', "line 2: rate_hz '500,000' may hold thousands"),
        ("healthy,12000", "healthy,fast", "line 2: rate_hz should be a positive number"),
        ("1797.5", "1797,5", "line 2: it has more cells than the header"),
        ("healthy", "usé", "different labels"),
        ("label", "class", "no header row"),
        ("rpm", "groups", "unknown column 'groups'; did you mean 'group'"),
        (
            "rpm\n0.npy,healthy,12000,1797.5",
            "group\n0.npy,healthy,12000,",
            "line 2: group is empty",
        ),
        ("rpm", "group", "'healthy' has too few groups"),
    ],
)
def test_a_mistake_is_named(old, new, cause, tmp_path):
    with pytest.raises(RotorlabError, match=f"manifest.csv.*{cause}"):
        read(tmp_path, CLEAN.replace(old, new))


@pytest.mark.parametrize(
    "copy",
    [lambda x: 9.81 * x, lambda x: (5 - x).round(2), lambda x: np.int16(999 * x[:20_000])],
    ids=["scaled", "rounded", "shorter"],
)
def test_a_copy_in_another_unit_is_refused(copy, tmp_path):
    np.save(tmp_path / "copy.npy", copy(np.load(write_manifest(tmp_path).with_name("1.npy"))))
    with pytest.raises(RotorlabError, match=r"listed twice, on line 3 \(1.npy\) and line 4 \(copy"):
        read(tmp_path, CLEAN.replace("2.npy", "copy.npy"))


@pytest.mark.parametrize(("labels", "encoding"), [("正常 外圈", "gbk"), ("正常 外輪", "shift_jis")])
def test_labels_in_chinese_and_japanese_are_kept(labels, encoding, tmp_path):
    first, second = labels.split()
    text = CLEAN.replace("healthy", first).replace("usé", second)
    assert {*read(tmp_path, text, encoding).classes} == {first, second}


def test_encodings_can_be_stated(tmp_path):
    path = write_manifest(tmp_path)
    samples = np.random.default_rng(0).standard_normal(99)
    np.savetxt(tmp_path / "a.txt", samples, header="ось", encoding="koi8-r")
    text = "file,label,rate_hz,channel,encoding\na.txt,норма,12000,ось,koi8-r\n1.npy,износ,12000"
    path.write_text(text, encoding="cp1251")
    assert manifest.read("rig", path, "cp1251").classes == ("износ", "норма")
    with pytest.raises(RotorlabError, match=r"manifest\.csv: .*can't decode.*give --encoding"):
        manifest.read("rig", path, "utf-8")


@pytest.mark.parametrize(
    "cell",
    ["9,7.94,39.04", "9; 7,94; 39,04", "5.415 3.585 2.357", "3.585,5.415,4.713,0.398", "SKF 6205"],
)
def test_a_bearing_is_a_name_a_geometry_or_orders(cell, tmp_path):
    text = f'file,label,rate_hz,bearing\n0.npy,a,12000,"{cell}"\n1.npy,b,12000,'
    bearing = read(tmp_path, text).recordings[0].bearing
    assert bearing.orders == pytest.approx(BEARING_6205.orders, abs=1e-3)
    assert bearing.sideband_orders == pytest.approx(BEARING_6205.sideband_orders, abs=1e-3)


@pytest.mark.parametrize(
    "orders", ["162.2,107.4,70.6", "5.415,3.585", "5.415,3.585,0.398", "4,4,2"]
)
def test_impossible_orders_are_refused(orders):
    with pytest.raises(RotorlabError, match="are no BPFI,BPFO,BSF"):
        Diagnoser(rpm=1797, orders=orders)


def test_mixed_rates_leave_no_mark_at_the_top_of_the_band(tmp_path):
    """The slower instrument has an anti-aliasing filter, which the faster one's signal lacks."""
    rng = np.random.default_rng(0)
    slow = np.fft.irfft(np.fft.rfft(rng.standard_normal(120_000))[:50_000], 120_000)
    np.save(tmp_path / "slow.npy", slow)
    np.save(tmp_path / "fast.npy", rng.standard_normal(480_000))
    dataset = read(tmp_path, "file,label,rate_hz\nslow.npy,a,12000\nfast.npy,b,48000")
    powers = [
        np.abs(np.fft.rfft(r.signal[0])[1:]).reshape(16, -1).mean(1) for r in dataset.recordings
    ]
    assert dataset.recordings[0].signal.size == 10 * dataset.rate_hz
    np.testing.assert_allclose(*(power / power.mean() for power in powers), rtol=0.05)


@given(st.sets(st.tuples(st.sampled_from("abc"), st.sampled_from("pqrstuv")), min_size=4))
def test_no_group_lies_on_both_sides(pairs):
    signal = np.zeros((1, 999), np.float32)
    recordings = tuple(Recording(a + b, a, signal, 1, group=b) for a, b in sorted(pairs))
    try:
        dataset = manifest._by_group(Dataset("d", 1, recordings), "m.csv")
    except RotorlabError:  # only where a label has one group, or groups hold several labels
        alone = any(sum(a == label for a, _ in pairs) == 1 for label, _ in pairs)
        assert alone or len({group for _, group in pairs}) < len(pairs)
        return
    segments = split(dataset, Windowing(8, 20, 10, 20))
    tested, rest = (
        {s.recording.group for s in segments if (s.part == "test") == t} for t in (1, 0)
    )
    assert not tested & rest
    assert dataset.protocol == "unseen_bearing"


def test_a_manifest_named_in_params_is_a_data_set(project):
    write_manifest(project / "my rig")
    edit(
        project, {"manifests.rig": "my rig\\manifest.csv", "profiles.tiny.didam.datasets": ["rig"]}
    )
    [(dataset, _)] = Data().first_cut(load_settings(root=project).study("didam"))
    assert (dataset.name, dataset.classes) == ("rig", ("high", "low", "middle"))
    edit(project, {"manifests.cwru": "x.csv"})
    with pytest.raises(RotorlabError, match=r"manifests\.cwru: a built-in data set"):
        Data().first_cut(load_settings(root=project).study("didam"))
