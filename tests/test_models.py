"""What every model in the registry must do."""

from dataclasses import replace

import pytest
import torch
from support import CPU, REPOSITORY, assert_same, build, small_run, tones, train_all

from rotorlab.config.schema import RotorNetRecipe
from rotorlab.config.settings import load_settings
from rotorlab.data.windows.noise import standardise
from rotorlab.models import convolution, registry
from rotorlab.models.registry import MODELS
from rotorlab.training import arithmetic
from rotorlab.training.run import Outcome

ABLATIONS = load_settings(root=REPOSITORY).params.ablations
VARIANTS = {name: (name, {}) for name in MODELS} | {
    f"{model}/{name}": (model, options)
    for model, variants in ABLATIONS.items()
    for name, options in variants.items()
    if not options.keys() & RotorNetRecipe.model_fields.keys()
}
every_variant = pytest.mark.parametrize(("name", "options"), VARIANTS.values(), ids=VARIANTS)
SMALLER = {"resnet18": {"width": 16}, "rotornet": {"templates": 8}}  # for speed
GPUS = [torch.device("cuda", 0)] if torch.cuda.is_available() else []


def prepared(model, windows):
    rates = torch.tensor([5.4, 3.6, 4.7, 0.4, 1]).expand(len(windows), 5) / 400
    return model.prepare(windows, *[rates] * model.reads_fault_rates)


def ready(name, options, n_channels=1, n_classes=4, n_samples=1024):
    """A calibrated model, with prepared inputs and their labels."""
    torch.manual_seed(0)
    model = build(name, n_channels, n_classes, n_samples, **SMALLER.get(name, {}) | options)
    labels = torch.arange(3 * n_classes) % n_classes
    windows = standardise(torch.randn(len(labels), n_channels, n_samples))
    inputs = prepared(model, windows)
    model.calibrate(inputs, labels)
    model.learn_waveforms(lambda chosen: windows[chosen], labels)
    return model, inputs, labels


def test_every_model_file_is_registered():
    folder = REPOSITORY / "src" / "rotorlab" / "models"
    signature = "n_classes: int"
    files = {path.stem for path in folder.rglob("*.py") if signature in path.read_text("utf-8")}
    assert files - {"templates", "adapters"} == {
        p.partition(":")[0].split(".")[-1] for p in MODELS.values()
    }


@pytest.mark.parametrize("name", MODELS)
def test_a_reconstruction_says_so(name):
    said = "reconstruct" in type(build(name, 1, 2, 1024)).__doc__
    assert said == (name in registry.RECONSTRUCTIONS)


@every_variant
@pytest.mark.parametrize(
    ("n_channels", "n_classes", "n_samples"),
    [(1, 4, 1024), (3, 2, 2048), (2, 2, 513)],
)
def test_shapes(name, options, n_channels, n_classes, n_samples):
    model, inputs, labels = ready(name, options, n_channels, n_classes, n_samples)
    with torch.no_grad():
        logits = model.eval()(*inputs)
        alone = model(*(tensor[:1] for tensor in inputs))
    assert logits.shape == (len(labels), n_classes)
    torch.testing.assert_close(alone, logits[:1], atol=1e-3, rtol=1e-3)


@every_variant
def test_silence_gives_finite_outputs_and_gradients(name, options):
    model, _, labels = ready(name, options)
    logits = model(*prepared(model, torch.zeros(len(labels), 1, 1024)))
    assert logits.isfinite().all()
    if parameters := [p for p in model.parameters() if p.requires_grad]:
        model.objective(logits, labels, torch.tensor(0.5))["loss"].backward()
        assert all(p.grad is not None and p.grad.isfinite().all() for p in parameters)


@pytest.mark.parametrize(
    "name", [name for name in MODELS if name not in ("svm", "bpnn", "envelope")]
)
def test_our_kernels_give_the_gradients_of_torchs_own(name, monkeypatch):
    def results():
        model, inputs, labels = ready(name, {}, n_channels=2)
        logits = model(*inputs)
        model.objective(logits, labels, torch.tensor(0.5))["loss"].backward()
        gradients = [p.grad.flatten() for p in model.parameters() if p.requires_grad]
        with torch.no_grad():
            return logits, model.eval()(*inputs), torch.cat(gradients)

    ours = results()
    monkeypatch.setattr(convolution, "has_fast_path", lambda _: False)
    for found, expected in zip(ours, results(), strict=True):
        # One ReLU that rounding tips over moves a deep network's gradient by up to 1%.
        assert (found - expected).norm() <= 2e-2 * expected.norm()


@pytest.mark.parametrize("device", [CPU, *GPUS], ids=str)
@pytest.mark.parametrize(
    "name", [name for name in MODELS if name not in ("envelope", "ordernet")]
)  # blind to tones
def test_a_small_task_is_learnt(name, device):
    run = small_run(name, options=SMALLER.get(name), epochs=8, learning_rate=2e-3)
    run = replace(run, task=replace(run.task, windowing=replace(run.task.windowing, train=48)))
    [outcome] = train_all([run], device)
    assert outcome.scores[0]["accuracy"] >= 0.9
    assert (outcome.facts["mode"] == "cuda graph") == (
        device != CPU and outcome.facts["n_parameters"] > 0
    )


@pytest.mark.parametrize("device", [CPU, *GPUS], ids=str)
@pytest.mark.parametrize("name", MODELS)
def test_the_same_seed_gives_the_same_result(name, device):
    run = small_run(name, "augmented", options=SMALLER.get(name), dataset=tones(3), epochs=2)
    assert_same(*train_all([run, run], device, at_once=2))


@pytest.mark.parametrize("name", MODELS)
def test_bfloat16_trains_and_evaluates(name, monkeypatch):
    monkeypatch.setattr(arithmetic, "has_bf16", lambda _: True)
    [outcome] = train_all([small_run(name, options=SMALLER.get(name), epochs=1)])
    assert isinstance(outcome, Outcome), outcome
    assert outcome.arrays["0/confusion"].sum() == 30


def test_mcnn_lstm_has_its_papers_size():
    model = build("mcnn_lstm", 1, 10, 250)
    sizes = [p.numel() for name, p in model.named_parameters() if "bias_hh" not in name]
    assert sum(sizes) == 91_900


def test_resnet18_has_eighteen_layers():
    model = build("resnet18", 1, 10, 1024)
    weighted = [m for m in model.modules() if isinstance(m, torch.nn.Conv2d | torch.nn.Linear)]
    assert len(weighted) == 18 + 3  # and three shortcuts that project
