"""MSDCAN: hand-made and learnt features, fused by two-way cross-attention."""

import torch
from torch import Tensor, nn

from rotorlab.dsp.features import DOMAINS
from rotorlab.models.attention import SqueezeExcite
from rotorlab.models.convolution import as_map, as_tokens
from rotorlab.models.handmade import Scaler, features_of
from rotorlab.models.layers import Share, Size, conv_block
from rotorlab.models.network import Network

DOMAIN_SIZE, DEEP_SIZE, FUSED_SIZE = 64, 128, 256


class DomainAttention(nn.Module):
    """Maps each domain's features to 64 values, and weighs the domains by a softmax."""

    def __init__(self, n_channels: int) -> None:
        super().__init__()
        self.sizes = [n_channels * size for size in DOMAINS.values()]
        self.scaler = Scaler(sum(self.sizes))
        self.embed = nn.ModuleList(nn.Linear(size, DOMAIN_SIZE) for size in self.sizes)
        self.score = nn.Sequential(nn.Linear(DOMAIN_SIZE, 32), nn.Tanh(), nn.Linear(32, 1))

    def weigh(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The domains (batch, 4, 64), and their weights (batch, 4, 1)."""
        pieces = zip(self.embed, self.scaler(features).split(self.sizes, dim=1), strict=True)
        domains = torch.stack([embed(piece) for embed, piece in pieces], dim=1).relu()
        return domains, self.score(domains).softmax(1)

    def forward(self, features: Tensor) -> Tensor:
        """Four tokens, whose mean is the weighted sum of the domains."""
        domains, weights = self.weigh(features)
        return len(self.sizes) * weights * domains


class CrossAttention(nn.Module):
    """Eq. 22-28: each side's tokens query the other's. Gives (batch, 512)."""

    def __init__(self) -> None:
        super().__init__()
        self.deep_to_domain = nn.MultiheadAttention(FUSED_SIZE, 4, batch_first=True)
        self.domain_to_deep = nn.MultiheadAttention(FUSED_SIZE, 4, batch_first=True)

    def forward(self, deep: Tensor, domain: Tensor) -> Tensor:
        first, _ = self.deep_to_domain(deep, domain, domain)
        second, _ = self.domain_to_deep(domain, deep, deep)
        return torch.cat([first.mean(1), second.mean(1)], dim=1)


def _normalised(n_in: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(n_in, FUSED_SIZE), nn.LayerNorm(FUSED_SIZE))


class Msdcan(Network):
    """From "An Attention-Driven Multi-Scale Framework for Rotating-Machinery Fault Diagnosis Under
    Noisy Conditions".

    `encoder` is eq. 12-19, `project_*` eq. 20-21, `cross_attention` eq. 22-28, `fusion` eq. 29,
    and `hidden` with `classifier` eq. 30-32.

    As written, each side of the cross-attention is one token. A softmax over one key is always 1,
    so the queries and keys do nothing. `tokens=True` keeps the encoder's positions and the four
    domains apart instead, so that there is something to attend to.

    Our choices: the features (see `dsp.features`); encoder widths of 32, 64, 128 and 128; channel
    attention as squeeze-and-excitation on the last map. In the ablations, `multi_scale=False` gives
    the first kernel 3 taps like the rest, `attention=False` concatenates the two sides, and
    `domain_features=False` leaves the learnt side alone, with nothing to attend to.
    """

    def __init__(
        self,
        n_channels: int,
        n_classes: int,
        n_samples: int,
        *,
        domain_features: bool = True,
        multi_scale: bool = True,
        attention: bool = True,
        tokens: bool = False,
        width: Size = 32,
        dropout: Share = 0.3,
    ) -> None:
        super().__init__()
        self.tokens, self.needs_host = tokens, domain_features
        self.encoder = nn.Sequential(
            conv_block(n_channels, width, 64 if multi_scale else 3, stride=8, pool=1),
            conv_block(width, 2 * width, 3),
            conv_block(2 * width, 4 * width, 3),
            conv_block(4 * width, DEEP_SIZE, 3),
            SqueezeExcite(DEEP_SIZE),
        )
        self.project_deep = _normalised(DEEP_SIZE)
        self.domains = DomainAttention(n_channels) if domain_features else None
        if domain_features:
            self.project_domains = _normalised(DOMAIN_SIZE)
        self.cross_attention = CrossAttention() if attention and domain_features else None
        self.fusion = _normalised(FUSED_SIZE * (1 + domain_features)).append(nn.ReLU())
        self.hidden = nn.Sequential(
            *(nn.Linear(FUSED_SIZE, 256), nn.ReLU(), nn.Dropout(dropout)),
            *(nn.Linear(256, 128), nn.ReLU(), nn.Dropout(dropout)),
        )
        self.classifier = nn.Linear(128, n_classes)

    def prepare(self, windows: Tensor) -> tuple[Tensor, ...]:
        return (windows, features_of(windows)) if self.domains else (windows,)

    def calibrate(self, inputs: tuple[Tensor, ...], labels: Tensor) -> None:
        if self.domains:
            self.domains.scaler.fit(inputs[1])

    def forward(self, windows: Tensor, features: Tensor | None = None) -> Tensor:
        sides = [self.project_deep(self._pool(as_tokens(self.encoder(as_map(windows)))))]
        if self.domains:
            sides.append(self.project_domains(self._pool(self.domains(features))))
        if self.cross_attention:
            joined = self.cross_attention(*sides)
        else:
            joined = torch.cat([side.mean(1) for side in sides], dim=1)
        return self.classifier(self.hidden(self.fusion(joined)))

    def _pool(self, tokens: Tensor) -> Tensor:
        return tokens if self.tokens else tokens.mean(1, keepdim=True)

    def inspect(self, *inputs: Tensor) -> dict[str, Tensor]:
        """The weight of each domain, (windows, 4)."""
        return {"domain_weights": self.domains.weigh(inputs[1])[1][..., 0]} if self.domains else {}
