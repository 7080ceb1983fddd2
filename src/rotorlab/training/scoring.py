"""Score a trained model on test windows.

A test holds the scores to scikit-learn's, which every worker would take two seconds to import.
"""

from collections import Counter
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from rotorlab.data.recordings import Dataset
from rotorlab.models.network import Network
from rotorlab.training.batches import CHUNK

SAMPLE_SIZE = 500  # test windows kept for t-SNE and for a look inside
EMBEDDING_SIZE = 32


@torch.no_grad()
def predict(forward: Callable[..., Tensor], inputs: tuple[Tensor, ...]) -> Tensor:
    chunks = zip(*(tensor.split(CHUNK) for tensor in inputs), strict=True)
    return torch.cat([forward(*chunk) for chunk in chunks])


def vote(logits: Tensor, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """For `count` windows that may each have been read in pieces: the mean log-probabilities."""
    if len(labels) == count:
        return logits, labels
    return logits.log_softmax(1).unflatten(0, (count, -1)).mean(1), labels[:: len(labels) // count]


def score(logits: Tensor, truth: Tensor, dataset: Dataset) -> tuple[dict[str, float], np.ndarray]:
    """Accuracy with the macro-averaged scores, and the confusion matrix (true, predicted).

    AUROC is each class against the rest. A background class gets no AUROC of its own, and then the
    rest weigh as much as they have test recordings, as if every recording were tested whole.
    """
    probabilities, labels = logits.cpu().double().softmax(1).numpy(), truth.cpu().numpy()
    classes = dataset.classes
    # An estimator has no score for the last classes if only the target has them.
    probabilities = np.pad(probabilities, ((0, 0), (0, len(classes) - logits.shape[1])))
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    np.add.at(confusion, (labels, probabilities.argmax(1)), 1)
    right, true, said = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    present = true > 0  # a target may lack some classes
    tested = Counter(r.label for r in dataset.recordings if r.side != "train")
    weights = np.array([tested[name] if dataset.background else 1 for name in classes])[labels]
    areas = [
        _area(probabilities[:, index], labels == index, weights)
        for index, name in enumerate(classes)
        if name != dataset.background and present[index]
    ]
    scores = {
        "accuracy": right.sum() / len(labels),
        "precision": np.mean(right[present] / said[present].clip(1)),
        "recall": np.mean(right[present] / true[present]),
        "f1": np.mean(2 * right[present] / (true + said)[present]),
        "auroc": np.mean(areas),
    }
    return {name: float(value) for name, value in scores.items()}, confusion


def _area(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> float:
    """The chance that a positive outscores a negative, with a tie counting half."""
    _, level = np.unique(scores, return_inverse=True)
    yes, no = (np.bincount(level, weights * side) for side in (positive, ~positive))
    return yes @ (no.cumsum() - no / 2) / (yes.sum() * no.sum())


@torch.no_grad()
def look_inside(
    model: Network, inputs: tuple[Tensor, ...], labels: Tensor
) -> dict[str, np.ndarray]:
    """For an even sample of windows: their labels, their embeddings, and `model.inspect`.

    Embeddings are what the last layer receives, cut to their principal components and to 8 bits.
    """
    chosen = np.linspace(0, len(labels) - 1, min(len(labels), SAMPLE_SIZE), dtype=int)
    sample = tuple(tensor[chosen] for tensor in inputs)
    received: list[Tensor] = []
    with model.classifier.register_forward_pre_hook(lambda _, args: received.extend(args[:1])):
        logits = predict(model, sample)
    # A plain module's last layer is a guess, and may not see each window exactly once.
    once = sum(map(len, received)) == len(logits) and len({x.shape[1:] for x in received}) == 1
    features = (
        (torch.cat(received) if once else logits).flatten(1).float().cpu().nan_to_num(0, 0, 0)
    )
    left, spread, _ = torch.linalg.svd(features - features.mean(0), full_matrices=False)
    components = (left * spread)[:, :EMBEDDING_SIZE]
    embedding = (127 * components / components.abs().max().clamp(min=1e-12)).round().to(torch.int8)
    arrays = {"labels": labels[chosen], "embedding": embedding, **model.inspect(*sample)}
    return {name: array.cpu().numpy() for name, array in arrays.items()}
