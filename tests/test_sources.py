"""Data sets that the papers used, from generated files of their real layout to a trained model."""

import hashlib
import importlib
import json
import shutil
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from bearing_datasets.sources import DownloadError
from scipy.io import savemat
from support import edit, train_all

from rotorlab.config.settings import load_settings
from rotorlab.data.public import packaged
from rotorlab.dsp.bearings import BEARING_6205
from rotorlab.errors import RotorlabError
from rotorlab.training import plan

N = 40_000


def tone(state, n_samples=N):
    """A signal that tells `state` from the others."""
    noise = np.random.default_rng(state).standard_normal(n_samples)
    return np.sin(2 * np.pi * (0.03 + 0.045 * state) * np.arange(n_samples)) + 0.1 * noise


def first_run(project, study, name):
    small = {"train": 20, "validation": 0, "test": 10}
    settings = {"epochs": 12, "batch_size": 20, "learning_rate": 0.002, "seeds": 1}
    edit(project, {f"profiles.tiny.{study}": {"datasets": [name], "windows": small, **settings}})
    return plan.study_runs(load_settings(root=project), study)[0].run


def assert_learnt(run):
    assert train_all([run])[0].scores[0]["accuracy"] > 0.9


@pytest.fixture
def xjtu(project):
    folder = project / "data" / "xjtu" / "20Hz"
    folder.mkdir(parents=True)
    for state, depth in enumerate(("00", "02", "06", "10", "14")):
        columns = np.zeros((N // 2, 14))
        columns[:, 0], columns[:, 1] = np.arange(N // 2) / 1e4, tone(state, n_samples=N // 2)
        np.savetxt(folder / f"spurgear{depth}_2018.txt", columns, "%.4g", "\t", "\r\n")
    return folder


@pytest.fixture
def relock(tmp_path, monkeypatch):
    """Make `bearing-datasets` expect a folder's files in place of a data set's real ones."""
    module = importlib.import_module("bearing_datasets.build")
    real, copies = module.DATASETS_DIR, tmp_path / "specs"
    monkeypatch.setattr(module, "DATASETS_DIR", copies)

    def relock(source, folder):
        shutil.copytree(real / source, copies / source)
        files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*.*")}
        lock = [
            {"name": name, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
            for name, data in files.items()
        ]
        (copies / source / "files.lock.json").write_text(json.dumps(lock), encoding="utf-8")

    return relock


def test_xjtu(project, xjtu):
    run = first_run(project, "msdcan", "xjtu")
    assert run.task.dataset.classes[:2] == ("healthy", "crack 0.2 mm")
    assert (run.shape, run.task.dataset.rate_hz) == ((1, 5, 2048), 10_000)
    assert_learnt(run)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, r"xjtu/20Hz/spurgear06\*\.txt: not found.*drive\.google\.com.*save it as"),
        ("", r"spurgear06_2018\.txt: .*no data"),
        ("0,1\t0,2\n", r"spurgear06_2018\.txt: could not convert.*numbers only"),
        ("0\t1\t2\n0\n", r"spurgear06_2018\.txt: the number of columns changed .* at row 2"),
        ("0\tnan\n", r"spurgear06_2018\.txt: its second column"),
    ],
)
def test_a_bad_xjtu_file_is_named(project, xjtu, content, message):
    path = xjtu / "spurgear06_2018.txt"
    path.unlink()
    if content is not None:
        path.write_text(content, encoding="utf-8")
    with pytest.raises(RotorlabError, match=message):
        first_run(project, "msdcan", "xjtu")


def test_thu(project, relock):
    folder = project / "data" / "thu"
    folder.mkdir(parents=True)
    faults = ("inner_L", "inner_M", "inner_H", "outer_L", "outer_M", "outer_H")
    states = ["health", *(f"teeth_break_and_bearing_{fault}" for fault in faults), "gear_wear_L"]
    names = [
        "speed",
        "torque",
        *(f"{p}_vibration_{a}" for p in ("motor", "gearbox") for a in "xyz"),
    ]
    with zipfile.ZipFile(folder / "MCC5-THU gearbox fault diagnosis datasets.zip", "w") as archive:
        for state, label in enumerate(states):
            table = pd.DataFrame({n: tone(state).round(3) if "gearbox" in n else 0 for n in names})
            archive.writestr(
                f"{label}_speed_circulation_10Nm-1000rpm.csv", table.to_csv(index=False)
            )
            other = table[:9].to_csv(index=False)
            archive.writestr(f"{label}_torque_circulation_1000rpm_10Nm.csv", other)
    relock("mcc5_thu_gearbox", folder)
    run = first_run(project, "mcvsattn", "thu")
    assert (run.shape, run.task.dataset.rate_hz) == ((3, 6, 1024), 12_800)
    assert [recording.sweeps for recording in run.task.dataset.recordings] == [True] * 6
    assert_learnt(run)


def test_hust_from_a_mirror(project, relock, monkeypatch):
    folder = project / "mirror" / "hust"
    folder.mkdir(parents=True)
    monkeypatch.setenv("ROTORLAB_MIRROR", str(folder.parent))
    header = "\n".join(f"Setting {line}:\t1" for line in range(22))
    for state, code in enumerate(["H", *(size + c for c in "IOBC" for size in ("0.5X_", ""))]):
        columns = np.stack([np.arange(N) / 25_600, np.zeros(N), *[tone(state)] * 3], axis=1)
        path = folder / f"{code}_VS_0_40_0Hz.xls"
        np.savetxt(path, columns, "%.4g", "\t", header=header, comments="")
    relock("hustbearing", folder)

    whole = path.read_bytes()
    path.write_bytes(whole[:-9])
    with pytest.raises(RotorlabError, match=r"C_VS_0_40_0Hz\.xls has the wrong checksum"):
        first_run(project, "mcvsattn", "hust")
    path.write_bytes(whole)
    run = first_run(project, "mcvsattn", "hust")
    assert (run.shape, run.task.dataset.rate_hz) == ((3, 9, 1024), 25_600)
    assert run.task.dataset.classes[:3] == ("healthy", "inner moderate", "inner severe")
    assert_learnt(run)


def test_another_data_set_of_the_package_works_by_name(project, relock):
    folder = project / "data" / "bd_hit_sm"
    (folder / "Self-built dataset").mkdir(parents=True)
    for state, label in enumerate(("Normal", "IR2", "OR8")):
        savemat(folder / "Self-built dataset" / f"{label}_600.mat", {"x": tone(state)[:, None]})
    relock("hit_sm", folder)
    run = first_run(project, "mcvsattn", "bd_hit_sm")
    assert run.task.dataset.classes == ("healthy", "inner slight", "outer severe")
    assert_learnt(run)
    [recording, *_] = run.task.dataset.recordings
    assert recording.shaft_hz == 10


def test_a_packaged_recording_keeps_its_conditions_and_its_bearing():
    orders = {"bpfi": 5.4152, "bpfo": 3.5848, "bsf": 2.3568}
    table = pd.DataFrame({"recording_id": ["a", "b"], "fault_type": ["normal", "inner"]})
    table = table.assign(channel="x", fs=1000, n_samples=N, speed_rpm=900, load=[1, 2], **orders)
    built = SimpleNamespace(
        metadata=lambda: table.assign(bearing_id=["K1", "K2"]), signal=lambda _: tone(0)
    )
    data = packaged.read("rig", built, packaged.Selection("rig"))
    assert data.table[["rpm", "load", "group"]].to_numpy().tolist() == [
        [900, 1, "K1"],
        [900, 2, "K2"],
    ]
    assert data.recordings[0].bearing.orders == pytest.approx(BEARING_6205.orders, rel=1e-3)


def test_every_missing_file_is_listed(project, xjtu, relock, monkeypatch):
    for depth in ("02", "14"):
        (xjtu / f"spurgear{depth}_2018.txt").rename(project / "data" / f"H{depth}_VS_0_40_0Hz.xls")
    with pytest.raises(RotorlabError, match=r"(?s)spurgear02.*missing too:\n  20Hz/spurgear14"):
        first_run(project, "msdcan", "xjtu")

    def offline(*_, **__):
        raise DownloadError("no source")

    relock("hustbearing", project / "data")
    monkeypatch.setattr("bearing_datasets.build", offline)
    with pytest.raises(RotorlabError, match=r"(?s)no source.*H02_VS_0_40_0Hz") as caught:
        first_run(project, "mcvsattn", "hust")
    assert "H14_VS_0_40_0Hz" in str(caught.value)
