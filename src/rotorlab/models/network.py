"""What the training loop expects of a model."""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional as F


class Network(nn.Module):
    """An ordinary module whose `forward` gives logits, with hooks that it may override.

    A constructor takes `n_channels`, `n_classes` and `n_samples`, and then keyword-only options
    with types and defaults, which params.yaml can set. The last layer is called `classifier`:
    its input is what t-SNE shows.
    """

    classifier: nn.Module
    reads_fault_rates = False  # whether `prepare` also takes `Task.fault_rates`
    # Whether `prepare` works on the CPU, as NumPy does. With new crops at every step it would keep
    # a GPU waiting, so those runs train on the CPU.
    needs_host = False

    @property
    def takes_steps(self) -> bool:
        """Otherwise `calibrate` does all the fitting."""
        return any(parameter.requires_grad for parameter in self.parameters())

    def prepare(self, windows: Tensor) -> tuple[Tensor, ...]:
        """The arguments of `forward`, from standardised windows (batch, channels, samples).

        Work that has no parameters belongs here, where it is done once per window.
        """
        return (windows,)

    def calibrate(self, inputs: tuple[Tensor, ...], labels: Tensor) -> None:
        """Fit whatever gradients do not train, such as a scaler, to the prepared training set."""

    def learn_waveforms(self, draw: Callable[[Tensor], Tensor], labels: Tensor) -> None:
        """Fit whatever needs many windows and no gradients, before the first step.

        `draw` takes indices into `labels`, and gives standardised windows of those classes, with as
        little noise as the regime lets a model see.
        """

    def objective(self, logits: Tensor, labels: Tensor, progress: Tensor) -> dict[str, Tensor]:
        """The `loss`, and any other scalars to record per epoch. `progress` rises from 0 to 1."""
        return {"loss": F.cross_entropy(logits, labels)}

    def inspect(self, *inputs: Tensor) -> dict[str, Tensor]:
        """Small arrays that show what the trained model does with a sample of test windows."""
        return {}
