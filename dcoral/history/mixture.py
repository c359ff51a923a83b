"""The network's one head: a mixture over log(runtime / request), whose components sit on earlier jobs' runtimes.

Each component is Student's t with two degrees of freedom: its tails are heavy, and its CDF costs one square root.
Whatever lies beyond the limit's margin is the chance that the job stops at its limit.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dcoral.history.kernels import N_TOKENS, REQUEST, TOKEN, columns
from dcoral.history.layers import LEVELS, Trunk, Truth
from dcoral.history.quantiles import read_off
from dcoral.labels import limit_margin

NARROW, WIDE, FREE, LEAST = (
    0.02,
    0.2,
    0.5,
    0.002,
)  # scales: of each kind of component at first, and of any, ever
FREE_SHARES = (0.8, 0.4, 0.15, 0.03)  # where the free components begin: as shares of the request,
FREE_SECONDS = (
    5,
    40,
    400,
)  # and in seconds, since a job that fails at once does so whatever it asked for
N_FREE = len(FREE_SHARES) + len(FREE_SECONDS)
AT_LIMIT, NEVER = (
    1e3,
    -1e9,
)  # a centre so far above the limit, and a cut so far below every centre, that all or none pass


def cuts_of(requested: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """For each job, the log(runtime / request) at the limit's margin, and then at each edge. They never rise."""
    requested = requested[:, None]
    # Runtimes are whole seconds, and one that falls on an edge belongs to the class before it.
    runtimes = requested - np.hstack(
        [limit_margin(requested), np.broadcast_to(edges, (len(requested), edges.shape[-1]))]
    )
    cuts = np.where(
        runtimes > 0,
        np.log(np.maximum(runtimes - 0.5, np.abs(runtimes) / 2 + 1e-9) / requested),
        NEVER,
    )
    return np.minimum.accumulate(cuts, axis=1).astype(np.float32)


class Distribution(NamedTuple):
    weights: Tensor  # (jobs, components): each token's narrow one, each token's wide one, the free ones, the limit
    centres: Tensor
    scales: Tensor
    overrun: Tensor  # the chance that a job which stops at its limit has run past it
    hidden: Tensor

    def below(self, points: Tensor) -> Tensor:
        """The CDF at (jobs, points)."""
        x = (points[..., None] - self.centres[:, None]) / self.scales[:, None]
        return ((0.5 + 0.5 * x * (2 + x * x).rsqrt()) * self.weights[:, None]).sum(2).clamp(
            0, 1
        ) * (points > NEVER)

    def chances(self, cuts: Tensor) -> tuple[Tensor, Tensor]:
        """Of each class, and of stopping at the limit."""
        below = self.below(cuts)
        at_limit, beyond_edges = 1 - below[:, 0], below[:, 1:]
        within_request = (1 - at_limit * self.overrun)[:, None]
        tails = torch.cat(
            [torch.ones_like(within_request), within_request, beyond_edges, 0 * within_request], 1
        )
        return (tails[:, :-1] - tails[:, 1:]).clamp(min=0), at_limit

    def runtimes(self, cuts: Tensor, requested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log(runtime / request) at each of `LEVELS`, and the one with the best expected min/max accuracy."""
        arrays = (
            part.contiguous().cpu().numpy()
            for part in (self.weights, self.centres, 1 / self.scales, cuts[:, 0])
        )
        return read_off(*arrays, -np.log(requested), np.array(LEVELS))

    def token_weights(self) -> Tensor:
        return self.weights[:, : 2 * N_TOKENS].unflatten(1, (2, N_TOKENS)).sum(1)

    def loss(self, cuts: Tensor, truth: Truth) -> Tensor:
        """The classes' cross-entropy, and a smaller term for the likelihood of the runtime itself."""
        classes, at_limit = self.chances(cuts)
        x = (truth.log_used[:, None] - self.centres) / self.scales
        density = (self.weights / self.scales * (2 + x * x).rsqrt() ** 3).sum(1)
        of_class, of_runtime = (
            classes.gather(1, truth.classes[:, None]),
            at_limit.where(truth.hit_limit, density),
        )
        return -(of_class + 1e-6).log().mean() - 0.3 * (of_runtime + 1e-6).log().mean()


class Mixture(Trunk):
    def __init__(self, width: int = 128) -> None:
        super().__init__(width, 3 * N_FREE + 2)
        self.ask_again = nn.Linear(width, self.token.out_features)
        self.per_token = nn.Linear(self.token.out_features, 5)

    def forward(self, query: Tensor, tokens: Tensor) -> Distribution:
        hidden, embedded = self.read(query, tokens)
        seen = (embedded + self.ask_again(hidden)[:, None]).relu_()
        narrow_logit, wide_logit, narrow_scale, wide_scale, shift = self.per_token(seen).unbind(2)
        free_logit, free_shift, free_scale, limit_logit, overrun = self.out(hidden).split(
            [N_FREE] * 3 + [1, 1], 1
        )

        filled, hit, used = (
            tokens[..., columns(TOKEN, name).start]
            for name in ("filled", "hit", "relative_runtime")
        )
        used, absent = 4 * used, 30 * (filled - 1) - 1
        exact = used.masked_fill(
            (hit > 0) & (used > -0.06), AT_LIMIT
        )  # stopped at a limit as long as this one
        log_request = 2 * query[:, columns(REQUEST, "length")] + 9
        shares, seconds = (
            query.new_tensor(start).log().expand(len(query), -1)
            for start in (FREE_SHARES, FREE_SECONDS)
        )
        free, limit = (
            torch.cat([shares, seconds - log_request], 1),
            torch.full_like(limit_logit, AT_LIMIT),
        )

        logits = torch.cat([narrow_logit + absent, wide_logit + absent, free_logit, limit_logit], 1)
        centres = torch.cat([exact, used + shift / 4, free + free_shift / 2, limit], 1)
        log_scales = torch.cat([narrow_scale, wide_scale, free_scale, 0 * limit], 1).clamp(-5, 3)
        usual = query.new_tensor([NARROW] * N_TOKENS + [WIDE] * N_TOKENS + [FREE] * N_FREE + [0])
        return Distribution(
            logits.softmax(1),
            centres,
            LEAST + usual * log_scales.exp(),
            overrun[:, 0].sigmoid(),
            hidden,
        )
