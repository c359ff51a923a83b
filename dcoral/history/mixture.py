"""The network's head: a mixture over log(runtime / request), centred on earlier jobs' runtimes.

Each token gives a narrow component on its own runtime and a wide one near it. Seven more are free,
and one is the limit. Each is Student's t with two degrees of freedom: its tails are heavy, and its
CDF costs one square root. Whatever lies beyond the limit's margin is the chance of stopping there.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dcoral.history.kernels import N_TOKENS, REQUEST, TOKEN, columns
from dcoral.history.layers import EMPTY, TOKEN_WIDTH, Trunk, Truth
from dcoral.history.quantiles import read_off
from dcoral.labels import limit_margin

# Where the free components begin: at shares of the request, and at seconds, since a job that
# fails at once does so whatever it asked for.
FREE_SHARES = (0.8, 0.4, 0.15, 0.03)
FREE_SECONDS = (5, 40, 400)
N_FREE = len(FREE_SHARES) + len(FREE_SECONDS)
# Each component's scale before training: the narrow ones, the wide, the free, and the limit.
USUAL_SCALES = [0.02] * N_TOKENS + [0.2] * N_TOKENS + [0.5] * N_FREE + [0]
LEAST_SCALE = 0.002
AT_LIMIT = 1e3  # a centre so far above the limit that the whole component stops there
NEVER = -1e9  # the cut of an edge that the request does not reach


def cuts_of(requested: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each job, the log(runtime / request) at the limit's margin, and then at each edge.

    A job's cuts never rise. `edges` may have a row for each job.
    """
    requested = requested[:, None]
    runtimes = np.hstack([requested - limit_margin(requested), requested - edges])
    # Runtimes are whole seconds, and one that falls on an edge belongs to the class before it.
    just_below = np.maximum(runtimes - 0.5, np.abs(runtimes) / 2 + 1e-9)
    cuts = np.where(runtimes > 0, np.log(just_below / requested), NEVER)
    return np.minimum.accumulate(cuts, axis=1).astype(np.float32)


class Distribution(NamedTuple):
    """A batch of jobs' mixtures. The first three fields are (jobs, components)."""

    weights: Tensor
    centres: Tensor
    scales: Tensor
    overrun: Tensor  # the chance that a job which stops at its limit has run past it
    hidden: Tensor  # the last hidden layer, for an alignment loss

    def below(self, points: Tensor) -> Tensor:
        """The chance of falling below each of (jobs, points): the CDF."""
        x = (points[..., None] - self.centres[:, None]) / self.scales[:, None]
        each = 0.5 + 0.5 * x * (2 + x * x).rsqrt()
        return (each * self.weights[:, None]).sum(2).clamp(0, 1) * (points > NEVER)

    def chances(self, cuts: Tensor) -> tuple[Tensor, Tensor]:
        """The chance of each class, and that of stopping at the limit."""
        below = self.below(cuts)
        at_limit = 1 - below[:, 0]  # the first cut is the limit's margin
        within_request = (1 - at_limit * self.overrun)[:, None]
        certain = torch.ones_like(within_request)
        this_or_later = torch.cat([certain, within_request, below[:, 1:], 0 * certain], 1)
        return (this_or_later[:, :-1] - this_or_later[:, 1:]).clamp(min=0), at_limit

    def runtimes(
        self, cuts: Tensor, requested: np.ndarray, levels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The log(runtime / request) at each level, and that of best expected min/max accuracy."""
        parts = self.weights, self.centres, 1 / self.scales, cuts[:, 0]
        arrays = [part.contiguous().cpu().numpy() for part in parts]
        return read_off(*arrays, -np.log(requested), levels)

    def token_weights(self) -> Tensor:
        """The weight of each token's two components together."""
        return self.weights[:, :N_TOKENS] + self.weights[:, N_TOKENS : 2 * N_TOKENS]

    def loss(self, cuts: Tensor, truth: Truth) -> Tensor:
        """The classes' cross-entropy, plus 0.3 x the runtime's negative log-likelihood."""
        classes, at_limit = self.chances(cuts)
        x = (truth.log_used[:, None] - self.centres) / self.scales
        density = (self.weights / self.scales * (2 + x * x).rsqrt() ** 3).sum(1)
        of_class = classes.gather(1, truth.classes[:, None])
        of_runtime = at_limit.where(truth.hit_limit, density)
        return -(of_class + 1e-6).log().mean() - 0.3 * (of_runtime + 1e-6).log().mean()


class Mixture(Trunk):
    """The network of formats 2 and 3: from queries and tokens to a `Distribution`."""

    def __init__(self, width: int = 128) -> None:
        super().__init__(width, 3 * N_FREE + 2)
        self.ask_again = nn.Linear(width, TOKEN_WIDTH)
        self.per_token = nn.Linear(TOKEN_WIDTH, 5)

    def forward(self, query: Tensor, tokens: Tensor) -> Distribution:
        hidden, embedded = self.read(query, tokens)
        seen = (embedded + self.ask_again(hidden)[:, None]).relu_()
        narrow_logit, wide_logit, narrow_scale, wide_scale, shift = self.per_token(seen).unbind(2)
        sizes = [N_FREE, N_FREE, N_FREE, 1, 1]
        free_logit, free_shift, free_scale, limit_logit, overrun = self.out(hidden).split(sizes, 1)

        def of_tokens(name: str) -> Tensor:
            return tokens[..., columns(TOKEN, name).start]

        # These two undo the scaling in `kernels`.
        used = 4 * of_tokens("relative_runtime")
        log_request = 2 * query[:, columns(REQUEST, "length")] + 9
        # A job that was stopped at a limit about as long as this one stands for this limit.
        narrow = used.masked_fill((of_tokens("hit") > 0) & (used > -0.06), AT_LIMIT)
        shares = query.new_tensor(FREE_SHARES).log().expand(len(query), -1)
        free = torch.cat([shares, query.new_tensor(FREE_SECONDS).log() - log_request], 1)
        limit = torch.full_like(limit_logit, AT_LIMIT)
        absent = EMPTY * (of_tokens("filled") - 1) - 1

        logits = torch.cat([narrow_logit + absent, wide_logit + absent, free_logit, limit_logit], 1)
        centres = torch.cat([narrow, used + shift / 4, free + free_shift / 2, limit], 1)
        log_scales = torch.cat([narrow_scale, wide_scale, free_scale, 0 * limit], 1).clamp(-5, 3)
        scales = LEAST_SCALE + query.new_tensor(USUAL_SCALES) * log_scales.exp()
        return Distribution(logits.softmax(1), centres, scales, overrun[:, 0].sigmoid(), hidden)
