from dataclasses import replace
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import CPU, small_run, tones

from rotorlab.data.recordings import Dataset, Recording
from rotorlab.data.windows.noise import add_noise, standardise
from rotorlab.data.windows.splits import PARTS, Windowing, split
from rotorlab.data.windows.task import Task
from rotorlab.dsp.resampling import resample
from rotorlab.errors import RotorlabError
from rotorlab.training.batches import Batches


def numbered(lengths, sweeps=False):
    """Two classes of recordings whose every sample holds its own serial number."""
    edges = np.cumsum([0, *lengths, *reversed(lengths)])
    recordings = (
        Recording(str(i), "ab"[i % 2], np.arange(a, b, dtype=np.float32)[None], 1, sweeps=sweeps)
        for i, (a, b) in enumerate(pairwise(edges))
    )
    return Dataset("numbered", 1, tuple(recordings))


def raw_windows(task, part):
    with patch("rotorlab.data.windows.task.standardise", lambda windows: windows):
        windows, labels = task.windows(part)
    return windows[:, 0], labels


def snr_db(clean, noisy):
    return 10 * np.log10(np.var(clean, axis=-1) / np.var(noisy - clean, axis=-1))


@given(
    lengths=st.lists(st.integers(20_000, 40_000), min_size=1, max_size=3),
    sweeps=st.booleans(),
    windowing=st.builds(
        Windowing,
        length=st.integers(8, 64),
        train=st.integers(10, 60),
        validation=st.sampled_from([0, 10, 25]),
        test=st.integers(1, 60),
        overlap=st.none() | st.floats(0, 0.9),
    ),
)
def test_no_sample_lies_in_two_parts_and_classes_are_balanced(lengths, sweeps, windowing):
    task = Task(numbered(lengths, sweeps), windowing, "clean", (), 0)
    samples = []
    for name in (name for name in PARTS if getattr(windowing, name)):
        windows, labels = raw_windows(task, name)
        signal = np.hstack(task.signals(name))[0]
        assert np.bincount(labels).tolist() == [getattr(windowing, name)] * 2
        assert (np.diff(windows) == 1).all(), "a window is contiguous"
        assert len(np.unique(windows[:, 0])) == len(windows), "windows are distinct"
        assert np.isin(windows, signal).all()
        samples.append(signal)  # all that augmentation may crop from
    assert len(np.unique(np.concatenate(samples))) == sum(map(len, samples))


def test_the_first_seventy_per_cent_trains_and_validates():
    segments = split(numbered([10_000]), Windowing(100, 30, 10, 20))[:3]
    assert [(s.start, s.stop) for s in segments] == [(0, 5250), (5250, 7000), (7000, 10_000)]


def test_a_few_shot_study_cuts_right_after_its_training_windows():
    train, test = split(numbered([10_000]), Windowing(100, 20, 0, 50, overlap=0.3))[:2]
    assert set(np.diff(train.offsets)) == set(np.diff(test.offsets)) == {70}
    assert (train.start, train.stop, test.start) == (0, 1430, 1430)


def test_every_part_of_a_sweep_sees_every_tenth_of_it():
    task = Task(numbered([50_000], sweeps=True), Windowing(100, 60, 10, 30), "clean", (), 0)
    for windows, labels in (raw_windows(task, part) for part in PARTS):
        assert set(windows[labels == 0, 0] // 5000) == set(range(10))


def test_a_short_segment_overlaps_more():
    train, test = split(numbered([1000]), Windowing(100, 7, 0, 9))[:2]
    assert ({*np.diff(train.offsets)}, {*np.diff(test.offsets)}) == ({100}, {25})


def test_one_training_window_has_room_beside_many_validation_windows():
    train, validation, _ = split(numbered([1000]), Windowing(100, 1, 80, 9))[:3]
    assert (train.stop, validation.start, len(validation.offsets)) == (101, 101, 80)


def test_a_segment_that_is_too_short_is_refused():
    with pytest.raises(RotorlabError, match=r"numbered/0: its test segment has 300 samples"):
        split(numbered([1000]), Windowing(400, 5, 0, 5))


@given(
    asked=st.floats(-30, 40),
    scale=st.floats(1e-4, 1e4),
    offset=st.floats(-10, 10),
    convert=st.sampled_from([np.asarray, torch.as_tensor]),
)
def test_the_snr_achieved_is_the_snr_asked_for(asked, scale, offset, convert):
    rng = np.random.default_rng(0)
    clean = scale * (rng.lognormal(size=(4, 3, 1)) * rng.standard_normal((4, 3, 256)) + offset)
    noisy = add_noise(convert(clean), convert(rng.standard_normal(clean.shape)), asked)
    np.testing.assert_allclose(snr_db(clean, np.asarray(noisy)), asked, atol=1e-6)
    np.testing.assert_allclose(np.asarray(standardise(noisy)).std(-1), 1, atol=1e-6)


@given(asked=st.floats(-20, 20), seed=st.integers(0, 99))
def test_every_test_window_has_the_snr_asked_for(asked, seed):
    """Worked back from standardised windows: a * clean + noise, with the noise drawn again."""
    task = replace(small_run().task, seed=seed)
    clean, noisy = task.windows("test")[0][:, 0], task.windows("test", asked)[0][:, 0]
    noise = task.windows("test", -200)[0][:, 0]
    for x, n, y in zip(clean, noise, noisy, strict=True):
        a, b = np.linalg.lstsq(np.stack([x, n], 1), y)[0]
        assert 20 * np.log10(a / b) == pytest.approx(asked, abs=0.01)


def test_matched_training_has_one_fixed_draw_scaled_to_each_segment():
    matched, clean = small_run().task, small_run(regime="clean").task
    for name in ("train", "validation"):
        noisy, signal = np.hstack(matched.signals(name)), np.hstack(clean.signals(name))
        np.testing.assert_array_equal(noisy, np.hstack(small_run().task.signals(name)))
        np.testing.assert_allclose(
            snr_db(signal.reshape(3, -1), noisy.reshape(3, -1)), 0, atol=1e-3
        )


def test_test_noise_depends_on_the_data_and_the_seed_alone():
    def test_set(**settings):
        return small_run(**settings).task.windows("test", -5)[0]

    for regime in ("clean", "augmented"):
        np.testing.assert_array_equal(test_set(), test_set(regime=regime, model="didam"))
    assert not np.allclose(test_set(), test_set(seed=1))


def draw_epoch(run):
    batches = Batches(run, run.build(), CPU)
    batches.shuffle()
    drawn = [batches.draw() for _ in range(run.steps_per_epoch)]
    return torch.cat([inputs[0] for inputs, _ in drawn]), torch.cat([y for _, y in drawn])


def test_an_epoch_visits_every_window():
    run = small_run()
    windows, _ = draw_epoch(run)
    assert len(windows.unique(dim=0)) == run.n_train


def test_augmented_crops_are_new_and_stay_in_their_own_training_segment():
    def poisoned(recording):
        signal = recording.signal.copy()
        signal[:, int(0.7 * 3000 * 14 / 18) :] = np.nan
        return replace(recording, signal=signal)

    dataset = tones(n_samples=3000)
    dataset = replace(dataset, recordings=tuple(map(poisoned, dataset.recordings)))
    run = small_run(regime="augmented", dataset=dataset)
    run = replace(run, task=replace(run.task, windowing=Windowing(256, 140, 40, 10)))
    run = replace(run, model="odd_models:Dropping")
    windows, labels = draw_epoch(run)
    assert windows.isfinite().all()
    assert len(windows.unique(dim=0)) == len(windows)
    power = torch.fft.rfft(windows[:, 0]).abs().square()
    peaks_hz = power.argmax(1) * 12_000 / 256
    assert torch.allclose(peaks_hz, torch.tensor([300.0, 1100, 2300])[labels], atol=47)


def test_silence_stays_silent():
    assert not standardise(np.zeros((2, 1, 64), dtype=np.float32)).any()


def test_resampling_keeps_the_whole_band_and_aliases_nothing():
    time = np.arange(48_000) / 48_000
    for hz, gain in ((5800, 1), (6200, 0)):
        resampled = resample(np.sin(2 * np.pi * hz * time), 48_000, 12_000)[0, 500:-500]
        assert resampled.std() * np.sqrt(2) == pytest.approx(gain, abs=0.01)
