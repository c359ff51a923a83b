"""Backbones: each maps a batch of feature vectors to the bottleneck features that are aligned."""

import torch
from torch import Tensor, nn


def feed_forward(n_features: int, width: float) -> nn.Module:
    units = _scaled(512, width)
    return nn.Sequential(
        nn.Linear(n_features, units), nn.ReLU(), nn.Linear(units, units), nn.ReLU()
    )


def alexnet(n_features: int, width: float) -> nn.Module:
    """AlexNet's five convolutions and three poolings, along the feature vector."""
    c1, c2, c3, c4, c5 = (_scaled(channels, width) for channels in (64, 192, 384, 256, 256))
    return nn.Sequential(
        nn.Unflatten(1, (n_features, 1)),
        Convolution(1, c1, 11, stride=2, pool=True),
        Convolution(c1, c2, 5, pool=True),
        Convolution(c2, c3, 3),
        Convolution(c3, c4, 3),
        Convolution(c4, c5, 3, pool=True),
        nn.Flatten(),
    )


class Convolution(nn.Module):
    """A padded 1-D convolution, ReLU and optional max-pooling, on (batch, position, channel).

    It is written as one matrix product, which on sequences this short is faster than `nn.Conv1d`.
    """

    def __init__(
        self, n_in: int, n_out: int, kernel: int, stride: int = 1, pool: bool = False
    ) -> None:
        super().__init__()
        self.kernel, self.stride, self.pool = kernel, stride, pool
        self.linear = nn.Linear(kernel * n_in, n_out)
        nn.init.kaiming_normal_(
            self.linear.weight, nonlinearity="relu"
        )  # the default fades over five layers

    def forward(self, x: Tensor) -> Tensor:
        length, padded = (
            x.shape[1],
            nn.functional.pad(x, (0, 0, self.kernel // 2, self.kernel // 2)),
        )
        windows = torch.cat(
            [padded[:, tap : tap + length : self.stride] for tap in range(self.kernel)], dim=2
        )
        x = self.linear(windows).relu()
        return (
            nn.functional.max_pool2d(x.mT[:, :, None], (1, 3), (1, 2), (0, 1))[:, :, 0].mT
            if self.pool
            else x
        )


class BidirectionalLSTM(nn.Module):
    """Reads the feature vector as a sequence of single numbers, from both ends."""

    def __init__(self, n_features: int, width: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, _scaled(128, width), batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        _, (last, _) = self.lstm(x[..., None])
        return torch.cat([last[0], last[1]], dim=1)


def dense_head(n_in: int, n_classes: int, width: float) -> nn.Module:
    """The three dense layers that every backbone ends in."""
    units = _scaled(1024, width)
    return nn.Sequential(
        *(nn.Linear(n_in, units), nn.ReLU()),
        *(nn.Linear(units, units), nn.ReLU()),
        nn.Linear(units, n_classes),
    )


def _scaled(full: int, width: float) -> int:
    return max(1, round(full * width))


# To add a backbone, name it here: anything that takes (n_features, width) and returns a module.
BACKBONES = {"FF": feed_forward, "CNN": alexnet, "Bi-LSTM": BidirectionalLSTM}
