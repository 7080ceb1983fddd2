"""The loop, and runs side by side. Every test runs on a GPU too, where there is one."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from support import CPU, OWN_RECIPE, assert_same, small_run, train_all

from rotorlab.data.recordings import Dataset, Recording
from rotorlab.errors import RotorlabError
from rotorlab.training import arithmetic
from rotorlab.training.loop import Trainer
from rotorlab.training.parallel import gpus, placement
from rotorlab.training.scoring import predict, score

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
GPU = torch.device("cuda", 0)


@pytest.fixture(params=[CPU, pytest.param(GPU, marks=needs_gpu)], ids=str)
def device(request):
    return request.param


def plain_losses(run, device):
    """The field's usual loop, on the same batches: each epoch's mean loss."""
    torch.manual_seed(run.task.seed)
    model, recipe = run.build().to(device), run.recipe
    windows, labels = (torch.as_tensor(x, device=device) for x in run.task.windows("train"))
    optimiser = torch.optim.AdamW(
        model.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, foreach=False
    )
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=0)
    means = []
    for epoch in range(recipe.epochs):
        order = torch.randperm(len(labels), device=device)
        order = torch.cat([order, order[: -len(order) % recipe.batch_size]])
        progress = torch.tensor(epoch / (recipe.epochs - 1), device=device)
        losses = []
        for batch in order.split(recipe.batch_size):
            optimiser.zero_grad()
            logits = model(*model.prepare(windows[batch]))
            loss = model.objective(logits, labels[batch], progress)["loss"]
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.clip_norm or float("inf"))
            optimiser.step()
            losses.append(loss.item())
        means.append(np.mean(losses))
        if recipe.patience is not None:
            scheduler.step(means[-1])
    return means


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "wdcnn"},
        {"model": "didam"},
        {"model": "odd_models:Dropping", "weight_decay": 0.5, "clip_norm": 0.1, "patience": 0},
    ],
    ids=lambda settings: settings["model"],
)
def test_the_fast_path_agrees_with_a_plain_eager_loop(settings, device, monkeypatch):
    monkeypatch.setattr(arithmetic, "has_bf16", lambda _: False)
    run = small_run(**settings, epochs=4, learning_rate=3e-4)
    [outcome] = train_all([run], device)
    assert outcome.facts["mode"] == ("cuda graph" if device == GPU else "cpu")
    tolerance = 2e-2 if device == GPU else 2e-3
    np.testing.assert_allclose(outcome.arrays["history/loss"], plain_losses(run, device), tolerance)


def test_a_result_does_not_depend_on_its_neighbours(device):
    runs = [
        small_run("odd_models:Dropping", regime="augmented", epochs=8),
        small_run("odd_models:Dropping", seed=1, epochs=8),
        small_run("wdcnn", epochs=5),
        *(small_run("odd_models:Noisy", seed=seed, epochs=8) for seed in (0, 1)),
    ]
    together = train_all(runs[::-1], device, at_once=4)[::-1]
    for run, outcome in zip(runs, together, strict=True):
        assert_same(outcome, *train_all([run], device))


def test_a_run_that_diverges_does_not_stop_the_others(device):
    bad, good = train_all([small_run("odd_models:Diverging"), small_run()], device, at_once=2)
    assert isinstance(bad, RotorlabError)
    assert "not finite" in str(bad)
    assert_same(good, *train_all([small_run()], device))


def test_the_best_epoch_on_validation_is_the_one_tested(device):
    trainer = Trainer(small_run("odd_models:Dropping", epochs=30), device)

    def sabotaged_step():
        trainer.step()
        if trainer.progress > 0.9:
            trainer.model.classifier.weight.data.zero_()

    list(trainer.fit(lambda step: sabotaged_step if step == trainer.step else step))
    history = [epoch["validation_accuracy"].item() for epoch in trainer.history]
    inputs, labels = trainer.inputs_of("validation")
    accuracy = score(predict(trainer.model.eval(), inputs), labels, trainer.run.task.dataset)[0][
        "accuracy"
    ]
    assert history[-1] < accuracy == pytest.approx(max(history))


@pytest.mark.parametrize("recipe", [{}, {"model": "rotornet", **OWN_RECIPE}], ids=len)
def test_the_test_part_has_no_effect_on_training(recipe):
    run = small_run(**recipe)
    recordings = [replace(r, signal=r.signal.copy()) for r in run.task.dataset.recordings]
    for recording in recordings:
        recording.signal[:, 21_000:] = np.random.default_rng(0).standard_normal(9000)
    other = small_run(**recipe, dataset=replace(run.task.dataset, recordings=tuple(recordings)))
    first, second = (Trainer(r, CPU) for r in (run, other))
    for trainer in (first, second):
        torch.manual_seed(0)
        list(trainer.fit())
    torch.testing.assert_close(first.model.state_dict(), second.model.state_dict(), atol=0, rtol=0)


def test_bfloat16_learns_too(device, monkeypatch):
    monkeypatch.setattr(arithmetic, "has_bf16", lambda _: True)
    [outcome] = train_all([small_run("didam", epochs=8, options={"width": 4})], device)
    assert outcome.facts["precision"] == "bfloat16"
    assert outcome.scores[0]["accuracy"] > 0.9


@given(st.integers(0, 99), st.integers(2, 5), st.booleans())
def test_scores_are_those_of_scikit_learn(seed, n_classes, background):
    torch.manual_seed(seed)
    labels, logits = torch.arange(60) % n_classes, torch.randn(60, n_classes).round()  # with ties
    names = [str(label) for label in (0, 0, *range(n_classes))]
    dataset = Dataset("d", 1, tuple(Recording("", name, None, 1) for name in names))
    scores, confusion = score(logits, labels, replace(dataset, background="0" * background))
    chances = logits.double().softmax(1).numpy()
    truth, said = labels.numpy(), chances.argmax(1)
    macro = metrics.precision_recall_fscore_support(truth, said, average="macro", zero_division=0)
    auroc = metrics.roc_auc_score(
        np.eye(n_classes)[truth][:, int(background) :],
        chances[:, int(background) :],
        sample_weight=1 + 2 * background * (truth == 0),
    )
    assert list(scores.values()) == pytest.approx([np.mean(truth == said), *macro[:3], auroc])
    np.testing.assert_array_equal(confusion, metrics.confusion_matrix(truth, said))


@needs_gpu
def test_a_model_that_cuda_cannot_capture_still_trains():
    models = {"odd_models:Synchronising": "cuda eager", "odd_models:Counting": "cuda eager"}
    models |= {"wdcnn": "cuda graph", "svm": "cpu"}
    outcomes = dict(placement.distribute({name: small_run(name) for name in models}, "cuda"))
    assert {name: outcome.facts["mode"] for name, outcome in outcomes.items()} == models


@needs_gpu
def test_a_failed_cuda_capture_is_retried_in_a_new_process():
    runs = {"bad": small_run("odd_models:Uncapturable"), "good": small_run(epochs=20)}
    outcomes = dict(placement.distribute(runs, "cuda"))
    assert [outcomes[key].facts["mode"] for key in runs] == ["cuda eager", "cuda graph"]
    assert_same(outcomes["good"], *train_all([runs["good"]], gpus.usable("cuda")[0].device))
