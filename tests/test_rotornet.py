"""RotorNet, its recipe, and what that recipe may and may not see."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from support import CPU, OWN_RECIPE, assert_same, build, edit, small_run, tones, train_all

from rotorlab.config.settings import load_settings
from rotorlab.data.windows import interference, variations
from rotorlab.data.windows.noise import add_noise, standardise
from rotorlab.data.windows.splits import Windowing
from rotorlab.models.templates import Templates
from rotorlab.training import plan
from rotorlab.training.crops import Crops
from rotorlab.training.loop import Trainer
from rotorlab.training.optimiser import Optimiser, _orthogonal


def with_signals(dataset, change):
    recordings = (replace(r, signal=change(r.signal.copy())) for r in dataset.recordings)
    return replace(dataset, recordings=tuple(recordings))


@pytest.mark.parametrize("n_samples", [512, 1024, 2048, 12_000])
@pytest.mark.parametrize("n_channels", [1, 2, 3, 12, 64])
def test_it_has_under_200_000_parameters_at_any_size(n_channels, n_samples):
    model = build("rotornet", n_channels, 15, n_samples)
    assert sum(parameter.numel() for parameter in model.parameters()) < 200_000
    assert model(torch.randn(2, n_channels, n_samples)).shape == (2, 15)


@pytest.mark.parametrize(
    "settings", [{"model": "wdcnn"}, {"model": "rotornet", **OWN_RECIPE}], ids=lambda s: s["model"]
)
@pytest.mark.parametrize("regime", ["matched", "augmented"])
def test_matched_training_never_sees_the_clean_signal(regime, settings, monkeypatch):
    """Two sets of clean signals that give the same noisy ones must give the same model.

    `augmented` does see them, which shows that the test can tell.
    """

    def opaque(signal, kind, snr_db, rate_hz, rng):
        return rng.standard_normal(signal.shape, dtype=np.float32)

    monkeypatch.setattr(interference, "disturb", opaque)
    states = []
    for dataset in (tones(), with_signals(tones(), lambda signal: 7 * signal[:, ::-1] ** 3)):
        trainer = Trainer(small_run(regime=regime, dataset=dataset, **settings), CPU)
        list(trainer.fit())
        states.append(trainer.model.state_dict().values())
    assert all(map(torch.equal, *states)) == (regime == "matched")


@pytest.mark.parametrize("overlap", [None, 0.3])
@pytest.mark.parametrize(
    ("regime", "other_speeds"), [("matched", False), ("augmented", False), ("clean", True)]
)
def test_crops_come_only_from_what_the_training_windows_span(regime, other_speeds, overlap):
    run = small_run(regime=regime, **OWN_RECIPE, other_speeds=other_speeds)
    task = replace(run.task, windowing=Windowing(1024, 14, 4, 10, overlap))
    end = task.segments("train")[0].offsets[-1] + 1024

    def poisoned(signal):
        signal[:, end:] = np.nan
        return signal

    crops = Crops(replace(run, task=replace(task, dataset=with_signals(tones(), poisoned))), CPU)
    assert crops.crops[::512].isfinite().all()
    drawn = crops.draw(torch.arange(run.n_train).repeat(8))
    assert drawn.isfinite().all()
    assert len(drawn.unique(dim=0)) > 7 * run.n_train


def test_surrogates_are_nearer_the_clean_signal_than_the_noisy_one_is_and_differ():
    rng, clean = np.random.default_rng(1), tones().recordings[0].signal
    noisy = add_noise(clean, rng.standard_normal(clean.shape), -10)
    first, second = variations.surrogates(noisy, -10, 2, rng)
    likeness = np.corrcoef(np.vstack([clean, noisy, first, second]))
    assert likeness[0, 1] < 0.35 < 0.7 < likeness[0, 2]
    assert likeness[2, 3] < 0.99


@pytest.mark.parametrize("regime", ["matched", "clean"])
def test_versions_of_a_long_segment_take_about_its_own_memory(regime, monkeypatch):
    monkeypatch.setattr("rotorlab.training.crops.LONG", 1100)
    run = small_run(regime=regime, **OWN_RECIPE, other_speeds=True)
    n_samples = sum(signal.size for signal in run.task.signals("train"))
    assert len(Crops(run, CPU).crops) == pytest.approx(n_samples, rel=0.1)


def test_a_faster_copy_has_its_tone_higher():
    copy = variations.faster(tones().recordings[0].signal, 1.5)
    assert np.abs(np.fft.rfft(copy)).argmax() * 12_000 / copy.size == pytest.approx(450, rel=0.02)


def test_templates_find_each_class_its_waveform_wherever_it_lies():
    """Both have the same spectrum and one is the other upside down, so only shape tells."""
    torch.manual_seed(0)
    shape, labels = torch.randn(100), torch.arange(200) % 2
    windows = 0.7 * torch.randn(200, 1, 1024)
    for window, label, start in zip(windows, labels, torch.randint(900, (200,)), strict=True):
        window[0, start : start + 100] += 2 * shape * (1 - 2 * label)
    bank, windows = Templates(1, 2, 1024, 2), standardise(windows)
    bank.fit(lambda chosen: windows[chosen], labels[:100])
    assert torch.equal(bank(windows[100:])[:, :2].argmax(1), labels[100:])


def test_muon_evens_out_singular_values():
    torch.manual_seed(0)
    matrix = torch.randn(40, 8) * torch.logspace(-1, 0, 8)
    values = torch.linalg.svdvals(_orthogonal(matrix))
    assert values.max() / values.min() < 2 < torch.linalg.cond(matrix)


def test_an_annealed_rate_warms_up_and_then_falls_to_nothing():
    run = small_run(**OWN_RECIPE, steps=100, learning_rate=1.0)
    optimiser = Optimiser(run.build(), run, CPU)
    rates = [optimiser.step() or optimiser.rate.item() for _ in range(100)]
    assert rates[0:100:33] == pytest.approx([0.2, 0.67, 0.34, 0.01], abs=1e-6)


@pytest.mark.parametrize("device", [CPU, *[torch.device("cuda", 0)] * torch.cuda.is_available()])
@pytest.mark.parametrize("model", ["rotornet", "wdcnn"])
def test_the_recipe_learns_and_repeats_and_takes_its_steps(model, device):
    run = small_run(model, **OWN_RECIPE, steps=42, learning_rate=0.01)
    first, second = train_all([run, run], device, at_once=2)
    assert_same(first, second)
    assert first.scores[0]["accuracy"] > 0.95
    assert len(first.arrays["history/loss"]) * run.steps_per_epoch == 42


def test_it_joins_a_study_on_the_same_tasks_and_also_at_equal_budget(project):
    edit(project, {"profiles.tiny.didam.rotornet": {"steps": 7}})
    planned = plan.study_runs(load_settings(root=project), "didam")
    own, equal, rival, paper = (
        [p.run for p in planned if (p.model, p.variant) == name]
        for name in zip(
            ("rotornet", "rotornet", "wdcnn", "didam"),
            ("full", "equal_budget", "full", "full"),
            strict=True,
        )
    )
    assert [(run.task.regime, run.n_steps) for run in own] == [
        *[("matched", 7)] * 2,
        ("augmented", 7),
    ]
    assert [run.task for run in own[:2]] == [run.task for run in paper]
    assert [(run.task, run.recipe) for run in equal] == [(run.task, run.recipe) for run in rival]


def test_each_of_its_ablations_removes_one_part(project):
    parts = {
        p.variant: {
            *p.run.build().views,
            *(name for name in OWN_RECIPE if getattr(p.run.recipe, name)),
        }
        for p in plan.runs_of(load_settings(root=project).study("rotornet"))
    }
    whole = parts.pop("full")
    expected = {f"no_{part}": {part} for part in ("spectrum", "bursts", "templates", "surrogates")}
    assert {name: whole - left for name, left in parts.items()} == expected | {
        "adamw_only": {"muon"}
    }
