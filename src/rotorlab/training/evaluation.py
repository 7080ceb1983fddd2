"""Score a trained model on test windows."""

from collections.abc import Callable

import numpy as np
import torch
from sklearn import metrics
from torch import Tensor

from rotorlab.models.network import Network
from rotorlab.training.batches import CHUNK

SAMPLE_SIZE = 500  # test windows kept for t-SNE and for a look inside
EMBEDDING_SIZE = 32


@torch.no_grad()
def predict(forward: Callable[..., Tensor], inputs: tuple[Tensor, ...]) -> Tensor:
    chunks = zip(*(tensor.split(CHUNK) for tensor in inputs), strict=True)
    return torch.cat([forward(*chunk) for chunk in chunks])


def score(logits: Tensor, labels: np.ndarray) -> tuple[dict[str, float], np.ndarray]:
    """Accuracy with the macro-averaged scores, and the confusion matrix (true, predicted)."""
    probabilities = logits.cpu().double().softmax(1).numpy()
    predicted = probabilities.argmax(1)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        labels, predicted, average="macro", zero_division=0
    )
    scores = {
        "accuracy": metrics.accuracy_score(labels, predicted),
        "precision": precision,
        "recall": recall,
        "f1": f1,
        "auroc": metrics.roc_auc_score(np.eye(logits.shape[1])[labels], probabilities),
    }
    confusion = metrics.confusion_matrix(labels, predicted)
    return {name: float(value) for name, value in scores.items()}, confusion


@torch.no_grad()
def look_inside(
    model: Network, inputs: tuple[Tensor, ...], labels: np.ndarray
) -> dict[str, np.ndarray]:
    """For an even sample of windows: their labels, their embeddings, and `model.inspect`.

    Embeddings are what the last layer receives, cut to their principal components.
    """
    chosen = np.linspace(0, len(labels) - 1, min(len(labels), SAMPLE_SIZE), dtype=int)
    sample = tuple(tensor[chosen] for tensor in inputs)
    received: list[Tensor] = []
    with model.classifier.register_forward_pre_hook(lambda _, args: received.append(args[0])):
        predict(model, sample)
    features = torch.cat(received).flatten(1).cpu()
    left, spread, _ = torch.linalg.svd(features - features.mean(0), full_matrices=False)
    embedding = (left * spread / spread[0].clamp(min=1e-12))[:, :EMBEDDING_SIZE]
    arrays = {"embedding": embedding.half(), **model.inspect(*sample)}
    return {"labels": labels[chosen], **{name: a.cpu().numpy() for name, a in arrays.items()}}
