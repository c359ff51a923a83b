"""The history network's trunk, and the three heads that models of format 1 put on it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dcoral.history.inputs import N_QUERY, N_TOKEN
from dcoral.history.kernels import N_CLASSES, REQUEST, TOKEN, columns

LEVELS = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)  # of the runtime quantiles
MEDIAN = LEVELS.index(0.5)
EMPTY = 30  # taken from the score of a slot that holds no job, which leaves it no weight
TOKEN_WIDTH = 32
N_HEADS = 4


class Truth(NamedTuple):
    """What became of a batch of jobs."""

    classes: Tensor
    hit_limit: Tensor
    log_used: Tensor  # log(runtime / request), at most 0


class Trunk(nn.Module):
    """A job's query weighs its user's earlier jobs, and a small residual network reads the sum."""

    def __init__(self, width: int, n_out: int) -> None:
        super().__init__()
        self.query = nn.Linear(N_QUERY, width)
        self.ask = nn.Linear(width, TOKEN_WIDTH)
        self.token = nn.Linear(N_TOKEN, TOKEN_WIDTH, bias=False)
        self.scores = nn.Linear(TOKEN_WIDTH, N_HEADS, bias=False)
        self.merge = nn.Linear(N_HEADS * (TOKEN_WIDTH + N_TOKEN), width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width)
            )
            for _ in range(2)
        )
        self.out = nn.Linear(width, n_out)

    def read(self, query: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The last hidden layer, and each token's embedding."""
        hidden = self.query(query)
        embedded = self.token(tokens)
        seen = (embedded + self.ask(hidden.relu())[:, None]).relu_()
        filled = tokens[..., columns(TOKEN, "filled")].mT
        weights = (self.scores(seen).mT + EMPTY * (filled - 1)).softmax(2) * filled
        # Pooling the raw tokens too lets a head copy an earlier job's class and runtime exactly.
        pooled = torch.cat([weights @ seen, weights @ tokens], 2)
        hidden = hidden + self.merge(pooled.flatten(1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return hidden, embedded


class ThreeHeads(NamedTuple):
    """Format 1's output, with `Distribution`'s methods. Its classes and levels are fixed."""

    classes: Tensor  # logits; those that the request rules out are far below the rest
    limit: Tensor  # logit
    quantiles: Tensor  # of log(runtime / request), in order

    def chances(self, cuts: Tensor) -> tuple[Tensor, Tensor]:
        return self.classes.softmax(1), self.limit.sigmoid()

    def runtimes(self, *_: object) -> tuple[np.ndarray, np.ndarray]:
        quantiles = self.quantiles.clamp(max=0).cpu().numpy()
        closeness = np.exp(-np.abs(quantiles[:, None] - quantiles[..., None])) @ np.gradient(LEVELS)
        return quantiles, quantiles[np.arange(len(quantiles)), closeness.argmax(1)]

    def loss(self, cuts: Tensor, truth: Truth) -> Tensor:
        levels = self.quantiles.new_tensor(LEVELS)
        miss = truth.log_used[:, None] - self.quantiles
        pinball = torch.maximum(levels * miss, (levels - 1) * miss).mean()
        warning = nn.functional.binary_cross_entropy_with_logits(
            self.limit, truth.hit_limit.float()
        )
        return nn.functional.cross_entropy(self.classes, truth.classes) + 0.3 * warning + pinball


class Attention(Trunk):
    """The network of format 1, kept so that stored models give the numbers that they gave."""

    def __init__(self, width: int = 128) -> None:
        super().__init__(width, N_CLASSES + 1 + len(LEVELS))

    def forward(self, query: Tensor, tokens: Tensor) -> ThreeHeads:
        hidden, _ = self.read(query, tokens)
        sizes = [N_CLASSES, 1, 1, len(LEVELS) - 1]
        classes, limit, median, steps = self.out(hidden).split(sizes, 1)
        # Any request allows the first two classes.
        ruled_out = nn.functional.pad(query[:, columns(REQUEST, "reaches")] == 0, (2, 0))
        rises = nn.functional.pad(nn.functional.softplus(steps - 1).cumsum(1), (1, 0))
        quantiles = 4 * median + rises - rises[:, MEDIAN, None]
        return ThreeHeads(classes.masked_fill(ruled_out, -1e4), limit.squeeze(1), quantiles)
