"""What all network training shares: the device, the seed and the learning-rate schedule."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


def choose_device(device: str) -> torch.device:
    """`device`, where "auto" means a CUDA GPU if there is one."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        chosen = torch.device(device)
    except RuntimeError:
        raise ValueError(
            f"device is {device!r}; choose auto, cpu, cuda or another that torch knows"
        ) from None
    if chosen.type == "cuda" and not torch.cuda.is_available():
        raise ValueError(f"device is {device!r}, but torch finds no CUDA GPU; choose auto or cpu")
    return chosen


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch for a block, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def warm_then_decay(
    optimiser: torch.optim.Optimizer, steps: int
) -> torch.optim.lr_scheduler.LRScheduler:
    """A learning rate that rises over the first tenth of the steps, then falls towards zero.

    Parameters
    ----------
    optimiser : torch.optim.Optimizer
        Its own learning rate is the peak.
    steps : int
        The length of the training.

    Returns
    -------
    torch.optim.lr_scheduler.LRScheduler
        Call its ``step()`` after each of the optimiser's.
    """

    def share_of_peak(step: int) -> float:
        rising = (step + 1) / (0.1 * steps)
        falling = (steps - step) / (0.9 * steps)
        return min(rising, falling, 1)

    return torch.optim.lr_scheduler.LambdaLR(optimiser, share_of_peak)


def check_finite(values: torch.Tensor, what: str) -> None:
    """A network of NaNs would go on, and answer with the first class."""
    if not values.isfinite().all():
        raise ValueError(
            f"{what} is not finite; check any alignment loss and the features' scale, "
            "or lower the learning rate"
        )
