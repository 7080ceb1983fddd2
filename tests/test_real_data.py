"""The public recordings. These tests need a mirror of them, and skip without one."""

import numpy as np
import pytest
from scipy.signal import welch
from support import edit, train_all

from rotorlab.config.settings import load_settings
from rotorlab.data.catalog import load
from rotorlab.data.public import cwru, cwru_ends, download, hit_sm, mfpt, phm09
from rotorlab.data.windows.splits import Windowing, split
from rotorlab.dsp.envelope import envelope_spectrum
from rotorlab.training import plan


def assert_peak_at_fault(dataset, label):
    for recording in (r for r in dataset.recordings if r.label == label):
        hz, amplitude = envelope_spectrum(recording.signal[0], dataset.rate_hz)
        band = (hz > 2.5 * recording.shaft_hz) & (hz < 6.2 * recording.shaft_hz)
        assert hz[band][amplitude[band].argmax()] == pytest.approx(recording.fault_hz, rel=0.02)


def test_every_public_file_has_a_checksum():
    sources = {"mfpt": mfpt.files(), "phm09": phm09.files(), "hit_sm": hit_sm.files()}
    for source, files in {
        "cwru": cwru.files([97, 98, 99, 100]) + cwru_ends.files(),
        **sources,
    }.items():
        assert {file.name for file in files} == set(download.known_checksums(source))


def test_cwru(mirror, project):
    dataset = load("cwru")
    assert (len(dataset.classes), len(dataset.recordings)) == (10, 37)
    seconds = [recording.signal.shape[1] / dataset.rate_hz for recording in dataset.recordings]
    np.testing.assert_allclose(seconds, [5.08] + [10.15] * 36, atol=0.1)
    for label in ("inner 0.007", "inner 0.021", "outer 0.007"):
        assert_peak_at_fault(dataset, label)


@pytest.mark.parametrize(("name", "n_classes"), [("mfpt", 7), ("mfpt15", 15)])
def test_mfpt(mirror, project, name, n_classes):
    dataset = load(name)
    assert len(dataset.classes) == n_classes
    seconds = [recording.signal.shape[1] / dataset.rate_hz for recording in dataset.recordings]
    assert seconds == [6] * 3 + [3] * (n_classes - 1)
    for label in ("inner 300 lb", "outer 50 lb"):
        assert_peak_at_fault(dataset, label)


@pytest.mark.parametrize("name", ["cwru", "mfpt"])
def test_resampling_leaves_no_mark_on_the_healthy_class(mirror, project, name):
    def droop_db(recording):
        _, density = welch(recording.signal[0], nperseg=200)
        return 10 * np.log10(density[96:99].mean() / density[85:90].mean())

    healthy, *others = load(name).recordings
    faulty = [droop_db(recording) for recording in others if recording.label != "healthy"]
    assert abs(droop_db(healthy) - np.median(faulty)) < 3


def test_hit_sm(mirror, project):
    dataset = load("hit_sm")
    assert (len(dataset.classes), len(dataset.recordings), dataset.n_channels) == (7, 21, 1)
    assert_peak_at_fault(dataset, "outer 5 deg")


def test_phm09_tests_on_the_second_recording_of_each_state(mirror, project):
    dataset = load("phm09")
    assert (len(dataset.classes), dataset.protocol) == (8, "unseen_recording")
    segments = split(dataset, Windowing(2048, 20, 0, 100, overlap=0.3))
    assert {(s.part, s.recording.name[-5]) for s in segments} == {("train", "1"), ("test", "2")}


def test_didam_learns_cwru_at_0_db(mirror, project):
    changes = {"snr_db": [0], "compare_snr_db": [0], "epochs": 4, "batch_size": 64}
    edit(project, {"profiles.tiny.didam": {"datasets": ["cwru"], "seeds": 1, **changes}})
    [outcome] = train_all([plan.study_runs(load_settings(root=project), "didam")[0].run])
    assert outcome.scores[0]["accuracy"] > 0.95
