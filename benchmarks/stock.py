"""The two loops that training.py compares rotorlab with. Both use stock PyTorch layers only."""

from contextlib import AbstractContextManager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from rotorlab.models import convolution, mcvsattn
from rotorlab.models.network import Network
from rotorlab.training.arithmetic import has_bf16
from rotorlab.training.batches import CHUNK, inputs_of
from rotorlab.training.run import Run
from rotorlab.training.scoring import score

CPU = torch.device("cpu")


def _conv1d(x: Tensor, weight: Tensor, bias: Tensor | None, *geometry: int) -> Tensor:
    x, weight = x.squeeze(2).contiguous(), weight.squeeze(2).contiguous()
    return F.conv1d(x, weight, bias, *geometry).unsqueeze(2)


def _without_our_kernels() -> AbstractContextManager:
    return patch.object(convolution, "has_fast_path", lambda _: False)


def _start(run: Run, device: torch.device) -> tuple[Network, dict[str, tuple[Tensor, ...]]]:
    """The model, and each part's inputs and labels. Features are computed once, not per batch."""
    torch.manual_seed(run.task.seed)
    model = run.build().to(device)
    parts = {"train": (), "validation": (), "test": run.evaluations[0]}
    data = {}
    for part, evaluation in parts.items():
        if getattr(run.task.windowing, part):
            inputs, labels = inputs_of(model, run.task, part, device, *evaluation)
            data[part] = (*inputs, labels)
    *inputs, labels = data["train"]
    model.calibrate(tuple(inputs), labels)
    model.learn_waveforms(lambda chosen: inputs[0][chosen], labels)
    return model, data


def _fit(run: Run, model: Network, step, epoch_of_batches, logits_of, data) -> float:
    """What both loops share: epochs, the best state on validation, and the test's accuracy."""
    best, kept = -1.0, None
    for epoch in range(run.n_epochs):
        model.train()
        progress = data["train"][0].new_tensor(epoch / max(1, run.n_epochs - 1))
        for batch in epoch_of_batches():
            step(batch, progress.to(next(model.parameters()).device))
        model.eval()
        if "validation" in data:
            labels = data["validation"][-1]
            right = logits_of("validation").argmax(1).to(labels.device) == labels
            if (accuracy := right.float().mean().item()) >= best:
                best, kept = accuracy, {k: v.clone() for k, v in model.state_dict().items()}
    if kept:
        model.load_state_dict(kept)
    return score(logits_of("test"), data["test"][-1], run.task.dataset)[0]["accuracy"]


def _update(model: Network, optimiser: torch.optim.Optimizer, loss: Tensor, run: Run) -> None:
    optimiser.zero_grad()
    loss.backward()
    if run.recipe.clip_norm:
        torch.nn.utils.clip_grad_norm_(model.parameters(), run.recipe.clip_norm)
    optimiser.step()


def plain(run: Run, device: torch.device) -> float:
    """The field's usual loop: Conv1d, a DataLoader, eager float32, and `.item()` on every batch."""
    with (
        _without_our_kernels(),
        patch.object(convolution, "convolve", _conv1d),
        patch.object(mcvsattn, "convolve", _conv1d),
    ):
        model, data = _start(run, device)
        data = {part: tuple(t.to(CPU) for t in tensors) for part, tensors in data.items()}
        loaders = {
            part: DataLoader(TensorDataset(*tensors), run.batch_size, shuffle=part == "train")
            for part, tensors in data.items()
        }
        recipe, losses = run.recipe, []
        optimiser = torch.optim.AdamW(
            model.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay
        )

        def step(batch: list[Tensor], progress: Tensor) -> None:
            *inputs, labels = (tensor.to(device) for tensor in batch)
            loss = model.objective(model(*inputs), labels, progress)["loss"]
            _update(model, optimiser, loss, run)
            losses.append(loss.item())

        @torch.no_grad()
        def logits_of(part: str) -> Tensor:
            return torch.cat([model(*(t.to(device) for t in b[:-1])) for b in loaders[part]])

        return _fit(run, model, step, lambda: loaders["train"], logits_of, data)


def tuned(run: Run, device: torch.device, compiled: bool = False) -> float:
    """Resident data, channels-last layers, a fused optimiser, and bfloat16 where it is native."""
    with _without_our_kernels():
        model, data = _start(run, device)
        recipe, bf16 = run.recipe, has_bf16(device)
        optimiser = torch.optim.AdamW(
            model.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
        )
        mode = "reduce-overhead" if device.type == "cuda" else None  # with CUDA graphs
        forward = torch.compile(model, mode=mode, dynamic=False) if compiled else model

        def epoch_of_batches() -> tuple[Tensor, ...]:
            order = torch.randperm(run.n_train, device=device).repeat(2)
            return order[: run.steps_per_epoch * run.batch_size].split(run.batch_size)

        def step(chosen: Tensor, progress: Tensor) -> None:
            *inputs, labels = (tensor[chosen] for tensor in data["train"])
            with torch.autocast(device.type, torch.bfloat16, bf16):
                logits = forward(*inputs).float()
            _update(model, optimiser, model.objective(logits, labels, progress)["loss"], run)

        @torch.no_grad()
        def logits_of(part: str) -> Tensor:
            chunks = zip(*(tensor.split(CHUNK) for tensor in data[part][:-1]), strict=True)
            with torch.autocast(device.type, torch.bfloat16, bf16):
                return torch.cat([model(*chunk).float() for chunk in chunks])

        return _fit(run, model, step, epoch_of_batches, logits_of, data)
