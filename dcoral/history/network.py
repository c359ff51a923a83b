"""The history network: a predictor that takes a job table, and carries over between sites."""

import copy
import hashlib
import math
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from dcoral.common.checks import check_count
from dcoral.common.files import PACKAGE, PROJECT
from dcoral.history import online
from dcoral.history.inputs import RelativeHistory, stretches, with_masked_names
from dcoral.history.layers import LEVELS, Attention, Trunk, Truth
from dcoral.history.mixture import Mixture, cuts_of
from dcoral.history.storage import ModelError, read_model, write_model
from dcoral.labels import EDGES, checked_edges, edges_as_text, error_class
from dcoral.logs import LogWarning
from dcoral.logs.sources.known import site_of
from dcoral.logs.table import finished, job_hashes
from dcoral.losses import coral_loss
from dcoral.models.training import check_finite, choose_device, seeded, warm_then_decay

SHIPPED = PACKAGE / "history" / "pretrained.safetensors"
HELD_OUT = PROJECT / "data" / "networks"
CHANCES = r"^p\d+$"  # the columns of the classes' probabilities
QUANTILES = [f"q{100 * level:g}" for level in LEVELS]
BATCH = 1024


@dataclass(eq=False, kw_only=True)
class HistoryNetwork:
    """Predicts the distribution of each job's runtime, from the jobs before it.

    Take the shipped network with `pretrained`, or train one with `fit`.

    Parameters
    ----------
    edges : sequence of float
        The classes' upper ends in seconds, as in `label`. A trained network takes any.
    mask_digits : bool
        Whether job names match when they differ only in their digits, as run_7 and run_12 do.
        A name that is only a number always matches exactly. `pretrained` turns this on.
    width : int
        The units in each hidden layer.
    steps, batch_size : int
        How many batches are learnt from, and the jobs in each.
    learning_rate, weight_decay : float
        AdamW's. The rate is the peak of `dcoral.models.warm_then_decay`.
    stretch : float
        Half of the training examples have all their times multiplied by up to this factor or its
        inverse, which moves the class edges and so stands in for sites with other habits.
    coral_weight : float
        Of the CORAL loss between the last hidden layer on the training logs and on `target`.
    online_rate, online_passes : float
        The learning rate online, and how many examples are drawn for each newly finished job.
    device : str
        "cpu", "cuda" or another that torch knows. "auto" is a CUDA GPU if there is one.
    random_state : int
        Seeds the first weights and the batches.

    Attributes
    ----------
    trained_on_ : dict
        For each training log's name, 1,000 hashes of its jobs, by which `has_seen` knows it.

    Notes
    -----
    A job's *query* holds its request, and summaries of earlier jobs. These are fading histograms of
    the class that their runtimes would give this request, for six groupings from "same user,
    request, width, name, memory and queue" to "same request anywhere", and slower averages such as
    how often the site lets a job overrun. The query attends over 24 *tokens*: the user's 12 latest
    finished jobs, 8 older ones with this request and width, and 4 running ones. Each is described
    relative to this job, so ids and the machine's size do not matter.

    The output is one distribution of log(runtime / request): a mixture of Student's t components
    with two degrees of freedom. Each token gives a narrow component on its own runtime and a wide
    one near it. Seven more are free, and one is the limit. Whatever lies within min(60 s, 5%) of
    the request or beyond it is `p_limit`, and one more output says how much of that overruns. So
    the classes at any edges, the quantiles and `p_limit` agree with one another.

    The loss is the classes' cross-entropy plus 0.3 x the runtime's negative log-likelihood.
    """

    edges: Sequence[float] = tuple(EDGES.tolist())
    mask_digits: bool = False
    width: int = 128
    steps: int = 4000
    batch_size: int = 256
    learning_rate: float = 6e-3
    weight_decay: float = 0.2
    stretch: float = 8.0
    coral_weight: float = 0.0
    online_rate: float = 3e-4
    online_passes: float = 3.0
    device: str = "auto"
    random_state: int = 0

    # scikit-learn's base class would give these two, and add a second to every command.
    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        """Change settings and keep the weights. Returns the network."""
        vars(self).update(replace(self, **settings).get_params())
        return self

    @property
    def adapts(self) -> bool:
        """Whether `fit` learns from the target's unlabelled jobs."""
        return self.coral_weight > 0

    def fit(
        self,
        logs: pd.DataFrame | Sequence[pd.DataFrame] | Mapping[str, pd.DataFrame],
        target: pd.DataFrame | None = None,
        rows: Sequence[np.ndarray] | None = None,
    ) -> Self:
        """Train from scratch.

        Parameters
        ----------
        logs : pandas.DataFrame, or a list or dict of them
            Job tables. Each gets an equal share of every batch.
        target : pandas.DataFrame, optional
            A job table to align with, if `coral_weight` is above 0.
        rows : list of numpy.ndarray, optional
            For each table, the positions of the jobs to learn from; by default all finished ones.

        Returns
        -------
        HistoryNetwork
            This network.
        """
        check_count("steps", self.steps)
        if not isinstance(logs, Mapping):
            tables = [logs] if isinstance(logs, pd.DataFrame) else logs
            logs = {f"log {number}": jobs for number, jobs in enumerate(tables, 1)}
        if not logs or not all(finished(jobs).any() for jobs in logs.values()):
            raise ValueError("training needs at least one log, and a finished job in each")
        rows = rows or [np.flatnonzero(finished(jobs)) for jobs in logs.values()]
        histories = [self.history_of(jobs) for jobs in logs.values()]
        unlabelled = self.history_of(target) if target is not None and self.adapts else None
        rng, target_rng = np.random.default_rng(self.random_state).spawn(2)
        with seeded(self.random_state):
            self.network_: Trunk = Mixture(self.width).to(choose_device(self.device))
        optimiser = self._optimiser(self.learning_rate, self.weight_decay)
        schedule = warm_then_decay(optimiser, self.steps)
        share = math.ceil(self.batch_size / len(logs))
        for _ in range(self.steps):
            parts = [
                self._examples(
                    history, rng.choice(known, share), stretches(share, self.stretch, rng)
                )
                for history, known in zip(histories, rows)
            ]
            output, loss = self._loss(*map(np.concatenate, zip(*parts)))
            if unlabelled is not None:
                drawn = target_rng.integers(len(unlabelled), size=self.batch_size)
                on_target = self.network_(*self.tensors(*unlabelled.describe(drawn)))
                loss += self.coral_weight * coral_loss(output.hidden, on_target.hidden)
            self._step(optimiser, loss)
            schedule.step()
        self.trained_on_ = {
            name: _sample_hashes(jobs.iloc[known])
            for (name, jobs), known in zip(logs.items(), rows)
        }
        return self

    def forecast(
        self,
        jobs: pd.DataFrame,
        rows: np.ndarray | None = None,
        edges: ArrayLike | None = None,
        levels: ArrayLike = (),
    ) -> pd.DataFrame:
        """Each job's class and runtime, from what was known at its submission.

        Parameters
        ----------
        jobs : pandas.DataFrame
            A whole job table, as `read_log` returns.
        rows : numpy.ndarray, optional
            The positions of the jobs to predict; by default all.
        edges : array_like, optional
            The classes' upper ends in seconds; by default the network's own.
        levels : array_like
            The levels of further quantiles, between 0 and 1: 0.975 adds the column `q97.5`.

        Returns
        -------
        pandas.DataFrame
            Indexed as those jobs are. `predicted_class` is the likeliest class, `p0` and up are
            the classes' probabilities, and `p_limit` is that of stopping at the limit. The rest
            are of min(runtime, request), in seconds: the quantiles `q2`, `q10`, `q20` to `q90`,
            `q95` and `q99`; `likeliest_runtime`, which has the best expected min/max accuracy; and
            `predicted_runtime`, the median.
        """
        if rows is None:
            rows = np.arange(len(jobs))
        history = self.history_of(jobs)
        self._warn_if_seen(jobs.iloc[rows])
        return self._infer(history, rows, edges, levels).set_axis(jobs.index[rows])

    def forecast_online(
        self, jobs: pd.DataFrame, name: str = "own log", edges: ArrayLike | None = None
    ) -> pd.DataFrame:
        """`forecast`, learning from the log's jobs as they finish.

        The network learns whenever the finished jobs have grown by 5%, within 200 to 2,000 jobs,
        and keeps what it learns.

        Parameters
        ----------
        jobs : pandas.DataFrame
            A whole job table, as `read_log` returns.
        name : str
            What `trained_on_` is to call this log.
        edges : array_like, optional
            The classes' upper ends in seconds; by default the network's own.

        Returns
        -------
        pandas.DataFrame
            As `forecast` returns.
        """
        history = self.history_of(jobs)
        self._warn_if_seen(jobs)
        rng = np.random.default_rng(self.random_state)
        learner = copy.deepcopy(self)
        optimiser = learner._optimiser(self.online_rate, 0)
        forecasts = []
        for update in online.updates(history):
            for _ in range(math.ceil(self.online_passes * update.n_new / self.batch_size)):
                rows = online.draw(update, self.batch_size, rng)
                _, loss = learner._loss(*self._examples(history, rows, np.ones(len(rows))))
                learner._step(optimiser, loss)
                # Predict with a moving average of the learner's weights: single steps are noisy.
                for own, learnt in zip(self.network_.parameters(), learner.network_.parameters()):
                    own.data.lerp_(learnt.data, 0.1)
            forecasts.append(self._infer(history, update.rows, edges))
        hashes = _sample_hashes(jobs)
        self.trained_on_[name] = np.union1d(self.trained_on_.get(name, hashes), hashes)
        return pd.concat(forecasts).set_axis(jobs.index)

    def predict_proba(self, jobs: pd.DataFrame, edges: ArrayLike | None = None) -> np.ndarray:
        """The classes' probabilities from `forecast`, with a row per job."""
        return self.forecast(jobs, edges=edges).filter(regex=CHANCES).to_numpy()

    def predict(self, jobs: pd.DataFrame, edges: ArrayLike | None = None) -> np.ndarray:
        """Each job's likeliest class, from `forecast`."""
        return self.forecast(jobs, edges=edges)["predicted_class"].to_numpy()

    def has_seen(self, jobs: pd.DataFrame) -> list[str]:
        """The names of the training logs that share jobs with this table, under any file name.

        A score on such jobs is in-sample. Jobs are known by their submit time, request, runtime and
        width. So a copy with shifted times goes unrecognised, as may under about 0.5% of a log.
        """
        if not hasattr(self, "trained_on_"):
            raise ValueError(
                "this network is untrained: fit it, or use HistoryNetwork.pretrained()"
            )
        hashes = pd.Series(job_hashes(jobs))
        return [name for name, sample in self.trained_on_.items() if hashes.isin(sample).any()]

    def _warn_if_seen(self, jobs: pd.DataFrame) -> None:
        if seen := ", ".join(self.has_seen(jobs)):
            warnings.warn(
                f"in-sample: the model was trained on these jobs ({seen}), "
                "so its scores here are optimistic",
                LogWarning,
                3,
            )

    @property
    def fingerprint(self) -> str:
        """A hash that changes with any weight or setting."""
        weights = b"".join(array.tobytes() for array in self._weights().values())
        return hashlib.sha256(repr(self).encode() + weights).hexdigest()[:16]

    def save(self, path: str | Path) -> None:
        """Write the network to one safetensors file, in the oldest format that can hold it.

        The tensors ``weights/NAME`` are the network's, and ``jobs/LOG`` are `trained_on_`. The
        header's ``dcoral`` entry is JSON: the ``format``, ``about`` (the settings and the training
        logs), and a ``sha256`` of that and the tensors.

        Format 2 holds the mixture, and format 3 adds `mask_digits`. Format 1 holds an earlier
        network, with separate heads for the classes, the limit and the quantiles. It still predicts
        and learns online, but with the paper's edges and the usual quantiles alone.
        """
        settings = self.get_params()
        del settings["device"], settings["edges"]
        if not self.mask_digits:
            del settings["mask_digits"]
        if isinstance(self.network_, Attention):
            version = 1
        else:
            version = 3 if self.mask_digits else 2
            settings["edges"] = checked_edges(self.edges).tolist()
        arrays = self._weights() | {f"jobs/{log}": kept for log, kept in self.trained_on_.items()}
        about = {"settings": settings, "trained_on": list(self.trained_on_)}
        write_model(path, arrays, about, version)

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        """The network that `save` wrote to `path`, with the settings that it had, on `device`.

        Nothing is unpickled. A file that is damaged, or of a newer format, raises `ModelError`.
        """
        arrays, about = read_model(path)
        try:
            model = cls(**about["settings"], device=device)
            model.trained_on_ = {name: arrays.pop(f"jobs/{name}") for name in about["trained_on"]}
            kind = Attention if about["format"] == 1 else Mixture
            with seeded(0):  # so that the caller's random numbers are not used up
                model.network_ = kind(model.width)
            model.network_.load_state_dict(
                {name.removeprefix("weights/"): torch.tensor(w) for name, w in arrays.items()}
            )
        except (KeyError, TypeError, RuntimeError) as error:
            raise ModelError(
                f"{path}: not a history network that this dcoral can load ({error})"
            ) from None
        model.network_.to(choose_device(device))
        return model

    @classmethod
    def pretrained(cls, unseen: pd.DataFrame | None = None) -> Self:
        """The shipped network, or one like it that was not trained on a given log.

        The stored networks were trained on exact job names. They predict better with `mask_digits`,
        so it is turned on; ``set_params(mask_digits=False)`` turns it off.

        Parameters
        ----------
        unseen : pandas.DataFrame, optional
            A job table. If the shipped network was trained on it, the network that left out its
            site is returned instead.

        Returns
        -------
        HistoryNetwork
        """
        model = cls.load(SHIPPED)
        if unseen is not None and (seen := model.has_seen(unseen)):
            model = cls.load(held_out_path(seen[0]))
        return model.set_params(mask_digits=True)

    def history_of(self, jobs: pd.DataFrame) -> RelativeHistory:
        """The jobs as this network reads them.

        :meta private:
        """
        return RelativeHistory(with_masked_names(jobs) if self.mask_digits else jobs)

    def tensors(self, *arrays: np.ndarray) -> list[Tensor]:
        """The arrays, on this network's device.

        :meta private:
        """
        return [torch.from_numpy(array).to(self.network_.out.weight.device) for array in arrays]

    def _infer(
        self,
        history: RelativeHistory,
        rows: np.ndarray,
        edges: ArrayLike | None,
        levels: ArrayLike = (),
    ) -> pd.DataFrame:
        edges = checked_edges(self.edges if edges is None else edges)
        levels = np.union1d(LEVELS, levels)
        if not ((levels > 0) & (levels < 1)).all():
            raise ValueError("the levels of quantiles must lie between 0 and 1, as 0.9 does")
        is_usual = np.array_equal(edges, EDGES) and len(levels) == len(LEVELS)
        if isinstance(self.network_, Attention) and not is_usual:
            raise ModelError(
                "a model of format 1 knows the paper's classes alone, and the usual quantiles; "
                "train a new one for others"
            )
        names = [f"q{100 * level:g}" for level in levels] + ["likeliest_runtime"]
        classes = np.empty((len(rows), len(edges) + 2), np.float32)
        at_limit = np.empty(len(rows), np.float32)
        runtimes = np.empty((len(rows), len(names)))

        @torch.inference_mode()
        def fill(start: int) -> None:
            batch = slice(start, start + BATCH)
            requested = history.requested[rows[batch]]
            inputs = history.describe(rows[batch])
            query, tokens, cuts = self.tensors(*inputs, cuts_of(requested, edges))
            output = self.network_(query, tokens)
            classes[batch], at_limit[batch] = (part.cpu().numpy() for part in output.chances(cuts))
            shares = np.exp(np.column_stack(output.runtimes(cuts, requested, levels)))
            runtimes[batch] = np.round(requested[:, None] * shares).clip(1, requested[:, None])

        # Two batches at a time, so that one's compiled loops run beside the other's layers.
        with ThreadPoolExecutor(
            2, initializer=torch.set_num_threads, initargs=(torch.get_num_threads(),)
        ) as pool:
            list(pool.map(fill, range(0, len(rows), BATCH)))
        table = {
            "predicted_class": classes.argmax(1),
            **{f"p{index}": chances for index, chances in enumerate(classes.T)},
            "p_limit": at_limit,
            **dict(zip(names, runtimes.T)),
            "predicted_runtime": runtimes[:, names.index("q50")].copy(),
        }
        forecast = pd.DataFrame(table, copy=False)
        forecast.attrs["edges"] = edges_as_text(edges)  # for `score` to check
        return forecast

    def _examples(
        self, history: RelativeHistory, rows: np.ndarray, stretch: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """The queries, tokens and cuts of finished jobs, and then the fields of their `Truth`."""
        requested = history.requested[rows]
        runtime = history.runtime[rows]
        edges = checked_edges(self.edges)
        cuts = cuts_of(requested, edges / stretch[:, None])
        classes = error_class(stretch * (requested - runtime), 0, edges)
        log_used = np.log(np.minimum(runtime / requested, 1), dtype=np.float32)
        return *history.describe(rows, stretch), cuts, classes, history.hit_limit[rows], log_used

    def _loss(self, *examples: np.ndarray) -> tuple[Any, Tensor]:
        """The network's output on some `_examples`, and its loss."""
        query, tokens, cuts, *truth = self.tensors(*examples)
        output = self.network_(query, tokens)
        return output, output.loss(cuts, Truth(*truth))

    def _optimiser(self, rate: float, decay: float) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.network_.parameters(), rate, weight_decay=decay, fused=True)

    def _step(self, optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
        check_finite(loss, "the loss")
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network_.parameters(), 1.0, foreach=True)
        optimiser.step()

    def _weights(self) -> dict[str, np.ndarray]:
        weights = self.network_.state_dict(prefix="weights/")
        return {name: value.cpu().numpy() for name, value in weights.items()}


def held_out_path(log: str) -> Path:
    """The file of the stored network that was trained without this log's site."""
    return HELD_OUT / f"without-{site_of(log)}.safetensors"


def _sample_hashes(jobs: pd.DataFrame) -> np.ndarray:
    """The 1,000 smallest hashes of the finished jobs: a sample that row order does not change."""
    return np.unique(job_hashes(jobs))[:1000]
