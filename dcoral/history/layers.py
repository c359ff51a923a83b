"""The history network's layers and loss."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from dcoral.history.inputs import N_QUERY, N_TOKEN
from dcoral.history.kernels import N_CLASSES, REQUEST, TOKEN, columns

LEVELS = (0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)  # of the runtime quantiles
MEDIAN = LEVELS.index(0.5)


class Output(NamedTuple):
    classes: Tensor  # logits; those that the request rules out are far below the rest
    limit: Tensor  # logit
    quantiles: Tensor  # of log(runtime / request), in order
    hidden: Tensor


class Attention(nn.Module):
    """A job's query weighs its user's earlier jobs, and a small residual network reads the result."""

    def __init__(self, width: int = 128, token_width: int = 32, heads: int = 4) -> None:
        super().__init__()
        self.query = nn.Linear(N_QUERY, width)
        self.ask = nn.Linear(width, token_width)
        self.token = nn.Linear(N_TOKEN, token_width, bias=False)
        self.scores = nn.Linear(token_width, heads, bias=False)
        self.merge = nn.Linear(heads * (token_width + N_TOKEN), width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
            for _ in range(2)
        )
        self.out = nn.Linear(width, N_CLASSES + 1 + len(LEVELS))

    def forward(self, query: Tensor, tokens: Tensor) -> Output:
        hidden = self.query(query)
        seen = (self.token(tokens) + self.ask(hidden.relu())[:, None]).relu()
        filled = tokens[..., columns(TOKEN, "filled")].mT
        weights = (self.scores(seen).transpose(1, 2) + 30 * (filled - 1)).softmax(2) * filled
        # Pooling the raw tokens too lets a head copy an earlier job's class and runtime exactly.
        hidden = hidden + self.merge(torch.cat([weights @ seen, weights @ tokens], 2).flatten(1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        classes, limit, steps = self.out(hidden).split([N_CLASSES, 1, len(LEVELS)], 1)
        ruled_out = nn.functional.pad(query[:, columns(REQUEST, "reaches")] == 0, (2, 0))
        rises = nn.functional.softplus(steps[:, 1:] - 1).cumsum(1)
        rises = nn.functional.pad(rises, (1, 0))
        quantiles = 4 * steps[:, :1] + rises - rises[:, MEDIAN, None]
        return Output(classes.masked_fill(ruled_out, -1e4), limit[:, 0], quantiles, hidden)


def loss(output: Output, classes: Tensor, hit_limit: Tensor, log_used: Tensor) -> Tensor:
    """Cross-entropy of the class, with smaller terms for the limit warning and the quantiles."""
    levels = output.quantiles.new_tensor(LEVELS)
    miss = log_used[:, None] - output.quantiles
    pinball = torch.maximum(levels * miss, (levels - 1) * miss).mean()
    warning = nn.functional.binary_cross_entropy_with_logits(output.limit, hit_limit)
    return nn.functional.cross_entropy(output.classes, classes) + 0.3 * warning + pinball
