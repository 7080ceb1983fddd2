"""What the training loop expects of a model."""

from torch import Tensor, nn
from torch.nn import functional as F


class Network(nn.Module):
    """An ordinary module whose `forward` gives logits, with four hooks that it may override.

    A constructor takes `n_channels`, `n_classes` and `n_samples`, and then keyword-only options
    with types and defaults, which params.yaml can set. The last layer is called `classifier`:
    its input is what t-SNE shows.
    """

    classifier: nn.Module

    def prepare(self, windows: Tensor) -> tuple[Tensor, ...]:
        """The arguments of `forward`, from standardised windows (batch, channels, samples).

        Work that has no parameters belongs here, where it is done once per window.
        """
        return (windows,)

    def calibrate(self, inputs: tuple[Tensor, ...], labels: Tensor) -> None:
        """Fit whatever gradients do not train, such as a scaler, to the prepared training set."""

    def objective(self, logits: Tensor, labels: Tensor, progress: Tensor) -> dict[str, Tensor]:
        """The `loss`, and any other scalars to record per epoch. `progress` rises from 0 to 1."""
        return {"loss": F.cross_entropy(logits, labels)}

    def inspect(self, *inputs: Tensor) -> dict[str, Tensor]:
        """Small arrays that show what the trained model does with a sample of test windows."""
        return {}
