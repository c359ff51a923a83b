"""An alignment loss as the training loop calls it: with whatever it asks for by name."""

import copy
import inspect
from difflib import SequenceMatcher
from itertools import product
from typing import Any

from torch import Tensor, nn

from dcoral.common.checks import named
from dcoral.losses import ALIGNMENTS

OFFERED = ("labels", "source_logits", "target_logits", "progress")
# A name is taken for a typo of one of those if it shares more of its letters, in any order.
MOST_SHARED = 0.86  # which refuses "lable", and allows "n_labels"


class Alignment(nn.Module):
    """A fresh copy of a loss, which may be given as a name, a function, a module or its class."""

    def __init__(self, choice: Any) -> None:
        super().__init__()
        loss = named("alignment", choice, ALIGNMENTS)
        self.loss = loss() if isinstance(loss, type) else copy.deepcopy(loss)
        signature = inspect.signature(getattr(self.loss, "forward", self.loss))
        self.asks_for = [name for name in OFFERED if name in signature.parameters]
        # Any other name with a default is the loss's own setting, unless it is all but one of ours.
        unasked = set(OFFERED) - signature.parameters.keys()
        for name, meant in product(signature.parameters.keys() - OFFERED, unasked):
            if SequenceMatcher(a=name.lower(), b=meant).quick_ratio() > MOST_SHARED:
                raise ValueError(f"the alignment loss asks for {name}; did you mean {meant}?")
        try:
            signature.bind("hs", "ht", **dict.fromkeys(self.asks_for))
        except TypeError as error:
            raise ValueError(
                f"the alignment loss cannot be called: {error}. It takes hs and ht, "
                f"and then by name any of {', '.join(OFFERED)}"
            ) from None
        self.checked = False

    def forward(self, hs: Tensor, ht: Tensor, **offered: Any) -> Tensor:
        gap = self.loss(hs, ht, **{name: offered[name] for name in self.asks_for})
        if not (isinstance(gap, Tensor) and gap.numel() == 1):
            raise ValueError("the alignment loss must return a tensor that holds one number")
        if not self.checked:
            inputs = {getattr(value, "grad_fn", None) for value in (hs, ht, *offered.values())}
            if _weights_behind(gap.grad_fn, visited=inputs) - set(self.parameters()):
                raise ValueError(
                    "the alignment loss has weights that would never train; "
                    "make it an nn.Module of them"
                )
            self.checked = True
        return gap


def _weights_behind(step: Any, visited: set[Any]) -> set[Tensor]:
    """The weights that feed a step of autograd's graph, other than through the steps `visited`."""
    if step is None or step in visited:
        return set()
    visited.add(step)
    if hasattr(step, "variable"):
        return {step.variable}
    return set().union(*(_weights_behind(earlier, visited) for earlier, _ in step.next_functions))
