"""Backbones: a network's first part, from a job's features to the bottleneck that is aligned."""

import torch
from torch import Tensor, nn


def feed_forward(n_features: int, width: float) -> nn.Module:
    """Two dense layers."""
    units = _scaled(512, width)
    return nn.Sequential(
        nn.Linear(n_features, units), nn.ReLU(), nn.Linear(units, units), nn.ReLU()
    )


def alexnet(n_features: int, width: float) -> nn.Module:
    """The CNN's backbone: AlexNet's five convolutions and three poolings, along the features.

    Parameters
    ----------
    n_features : int
        The number of features of a job.
    width : float
        The share of AlexNet's channels that each layer gets.

    Returns
    -------
    torch.nn.Module
        Maps a batch of feature vectors to a batch of flat bottleneck vectors.
    """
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
        self.kernel = kernel
        self.stride = stride
        self.pool = pool
        self.linear = nn.Linear(kernel * n_in, n_out)
        # With torch's default weights, the signal fades over five layers.
        nn.init.kaiming_normal_(self.linear.weight, nonlinearity="relu")

    def forward(self, x: Tensor) -> Tensor:
        length = x.shape[1]
        padded = nn.functional.pad(x, (0, 0, self.kernel // 2, self.kernel // 2))
        taps = [padded[:, tap : tap + length : self.stride] for tap in range(self.kernel)]
        x = self.linear(torch.cat(taps, dim=2)).relu()
        if not self.pool:
            return x
        # Pooled as an image of one row, which spares a copy into another layout.
        image = x.mT.unsqueeze(2)
        pooled = nn.functional.max_pool2d(image, (1, 3), stride=(1, 2), padding=(0, 1))
        return pooled.squeeze(2).mT


class BidirectionalLSTM(nn.Module):
    """Reads the feature vector as a sequence of single numbers, from both ends."""

    def __init__(self, n_features: int, width: float) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1, _scaled(128, width), batch_first=True, bidirectional=True)

    def forward(self, x: Tensor) -> Tensor:
        _, ((forwards, backwards), _) = self.lstm(x[..., None])  # each direction's last state
        return torch.cat([forwards, backwards], dim=1)


def dense_head(n_in: int, n_classes: int, width: float) -> nn.Module:
    """The three dense layers that follow every backbone.

    Parameters
    ----------
    n_in : int
        The length of the backbone's output.
    n_classes : int
        The number of classes.
    width : float
        The share of 1,024 units that each of the two hidden layers gets.

    Returns
    -------
    torch.nn.Module
        Maps a batch of bottleneck vectors to a score (a logit) for each class.
    """
    units = _scaled(1024, width)
    return nn.Sequential(
        nn.Linear(n_in, units),
        nn.ReLU(),
        nn.Linear(units, units),
        nn.ReLU(),
        nn.Linear(units, n_classes),
    )


def _scaled(full: int, width: float) -> int:
    return max(1, round(full * width))


#: The backbones by name. To add one, name a function of (n_features, width) that makes a module.
BACKBONES = {"FF": feed_forward, "CNN": alexnet, "Bi-LSTM": BidirectionalLSTM}
