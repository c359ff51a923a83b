"""The history network: a predictor that takes a job table, and carries over between sites."""

import copy
import hashlib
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
from dcoral.history.inputs import RelativeHistory, stretches
from dcoral.history.kernels import N_CLASSES, REFERENCE_EDGES
from dcoral.history.layers import LEVELS, MEDIAN, Attention, Trunk, Truth
from dcoral.history.mixture import Mixture, cuts_of
from dcoral.history.storage import FORMAT, ModelError, read_model, write_model
from dcoral.labels import EDGES, checked_edges, error_class
from dcoral.logs import LogWarning
from dcoral.logs.sources.known import site_of
from dcoral.logs.table import finished, job_hashes
from dcoral.losses import coral_loss
from dcoral.models.training import choose_device, seeded, warm_then_decay

SHIPPED = PACKAGE / "history" / "pretrained.safetensors"
HELD_OUT = PROJECT / "data" / "networks"
PROBABILITIES = [f"p{index}" for index in range(N_CLASSES)]
CHANCES = r"^p\d+$"  # the same, for any edges
QUANTILES = [f"q{round(100 * level)}" for level in LEVELS]
BATCH = 1024


@dataclass(eq=False, kw_only=True)
class HistoryNetwork:
    """Predicts the distribution of each job's runtime, from what came before it.

    Parameters
    ----------
    edges : sequence of float
        Of the classes, as in `label`. A trained network takes any, so they can be changed without training again.
    stretch : float
        Half of the training examples have all their times multiplied by up to this factor or its
        inverse, which moves the class edges and so stands in for sites with other habits.
    coral_weight : float
        Of the CORAL loss between the last hidden layer on the training logs and on `target`.
    online_rate, online_passes : float
        The learning rate online, and how many examples are drawn for each newly finished job.

    Attributes
    ----------
    trained_on_ : dict
        For each training log's name, a sample of its jobs' hashes, by which `has_seen` knows it.
    """

    edges: Sequence[float] = tuple(EDGES.tolist())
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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """As scikit-learn's, whose base class would add a second to every command."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **settings: Any) -> Self:
        vars(self).update(replace(self, **settings).get_params())
        return self

    @property
    def adapts(self) -> bool:
        return self.coral_weight > 0

    def fit(
        self,
        logs: pd.DataFrame | Sequence[pd.DataFrame] | Mapping[str, pd.DataFrame],
        target: pd.DataFrame | None = None,
        rows: Sequence[np.ndarray] | None = None,
    ) -> Self:
        """Train from scratch on one job table or several; each gets an equal share of every batch.

        `rows` holds, for each table, the positions of the jobs to learn from: by default, all that have finished.
        """
        check_count("steps", self.steps)
        if not isinstance(logs, Mapping):
            tables = [logs] if isinstance(logs, pd.DataFrame) else logs
            logs = {f"log {number}": jobs for number, jobs in enumerate(tables, 1)}
        if not logs or not all(finished(jobs).any() for jobs in logs.values()):
            raise ValueError("training needs at least one log, and a finished job in each")
        rows = rows or [np.flatnonzero(finished(jobs)) for jobs in logs.values()]
        sources = list(zip(map(RelativeHistory, logs.values()), rows))
        unlabelled = RelativeHistory(target) if target is not None and self.coral_weight else None
        rng, target_rng = np.random.default_rng(self.random_state).spawn(2)
        with seeded(self.random_state):
            self.network_: Trunk = Mixture(self.width).to(choose_device(self.device))
        optimiser = self._optimiser(self.learning_rate, self.weight_decay)
        schedule = warm_then_decay(optimiser, self.steps)
        share = -(-self.batch_size // len(sources))
        for _ in range(self.steps):
            parts = [
                self._examples(
                    history, rng.choice(known, share), stretches(share, self.stretch, rng)
                )
                for history, known in sources
            ]
            query, tokens, cuts, *truth = self.tensors(*map(np.concatenate, zip(*parts)))
            output = self.network_(query, tokens)
            loss = output.loss(cuts, Truth(*truth))
            if unlabelled is not None:
                batch = unlabelled.describe(
                    target_rng.integers(len(unlabelled), size=self.batch_size)
                )
                loss += self.coral_weight * coral_loss(
                    output.hidden, self.network_(*self.tensors(*batch)).hidden
                )
            self._step(optimiser, loss)
            schedule.step()
        self.trained_on_ = {
            name: _sketch(jobs.iloc[known]) for (name, jobs), known in zip(logs.items(), rows)
        }
        return self

    def forecast(
        self, jobs: pd.DataFrame, rows: np.ndarray | None = None, edges: ArrayLike | None = None
    ) -> pd.DataFrame:
        """For each job, or each of the positions `rows`: `predicted_class`, `p0` and up for the classes, and `p_limit`.

        Then min(runtime, request) in seconds: its quantiles `q2` to `q99`, `predicted_runtime` (the median),
        and `likeliest_runtime`, which has the best expected min/max accuracy.
        """
        rows = np.arange(len(jobs)) if rows is None else rows
        history = RelativeHistory(jobs)
        self._warn_if_seen(jobs.iloc[rows])
        return self._infer(history, rows, edges).set_axis(jobs.index[rows])

    def forecast_online(
        self, jobs: pd.DataFrame, name: str = "own log", edges: ArrayLike | None = None
    ) -> pd.DataFrame:
        """`forecast`, learning from the log's jobs as they finish. The network keeps what it learns."""
        history, rng = RelativeHistory(jobs), np.random.default_rng(self.random_state)
        self._warn_if_seen(jobs)
        learner = copy.deepcopy(self)
        optimiser = learner._optimiser(self.online_rate, 0)
        answers = []
        for lesson in online.rounds(history):
            for _ in range(int(np.ceil(self.online_passes * lesson.n_new / self.batch_size))):
                rows = online.draw(lesson, self.batch_size, rng)
                query, tokens, cuts, *truth = self.tensors(
                    *self._examples(history, rows, np.ones(len(rows)))
                )
                learner._step(optimiser, learner.network_(query, tokens).loss(cuts, Truth(*truth)))
                with torch.no_grad():  # predict with a moving average: single steps are noisy
                    for slow, fast in zip(
                        self.network_.parameters(), learner.network_.parameters()
                    ):
                        slow.lerp_(fast, 0.1)
            answers.append(self._infer(history, lesson.rows, edges))
        self.trained_on_[name] = np.union1d(
            self.trained_on_.get(name, _sketch(jobs)), _sketch(jobs)
        )
        return pd.concat(answers).set_axis(jobs.index)

    def predict_proba(self, jobs: pd.DataFrame, edges: ArrayLike | None = None) -> np.ndarray:
        return self.forecast(jobs, edges=edges).filter(regex=CHANCES).to_numpy()

    def predict(self, jobs: pd.DataFrame, edges: ArrayLike | None = None) -> np.ndarray:
        return self.forecast(jobs, edges=edges)["predicted_class"].to_numpy()

    def has_seen(self, jobs: pd.DataFrame) -> list[str]:
        """The training logs that share jobs with this one, under any file name. A score on it is in-sample."""
        hashes = pd.Series(job_hashes(jobs))
        return [name for name, sketch in self.trained_on_.items() if hashes.isin(sketch).any()]

    def _warn_if_seen(self, jobs: pd.DataFrame) -> None:
        if seen := ", ".join(self.has_seen(jobs)):
            message = f"in-sample: the model was trained on these jobs ({seen}), so its scores here are optimistic"
            warnings.warn(message, LogWarning, 3)

    @property
    def fingerprint(self) -> str:
        """Changes with any weight or setting."""
        weights = b"".join(
            value.cpu().numpy().tobytes() for value in self.network_.state_dict().values()
        )
        return hashlib.sha256(repr(self).encode() + weights).hexdigest()[:16]

    def save(self, path: str | Path) -> None:
        arrays = {
            f"weights/{name}": value.cpu().numpy()
            for name, value in self.network_.state_dict().items()
        }
        arrays |= {f"jobs/{name}": sketch for name, sketch in self.trained_on_.items()}
        settings = {name: value for name, value in self.get_params().items() if name != "device"}
        version, edges = (
            1 if isinstance(self.network_, Attention) else FORMAT,
            self._edges(settings.pop("edges")),
        )
        settings |= {"edges": edges.tolist()} if version > 1 else {}
        write_model(
            path, arrays, {"settings": settings, "trained_on": list(self.trained_on_)}, version
        )

    @classmethod
    def load(cls, path: str | Path, device: str = "auto") -> Self:
        arrays, about = read_model(path)
        try:
            model = cls(**about["settings"], device=device)
            model.trained_on_ = {name: arrays.pop(f"jobs/{name}") for name in about["trained_on"]}
            with seeded(0):
                model.network_ = (Attention if about["format"] == 1 else Mixture)(model.width)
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
        """The shipped network; or, if that was trained on the log `unseen`, the one that left out its site."""
        model = cls.load(SHIPPED)
        seen = [] if unseen is None else model.has_seen(unseen)
        return cls.load(held_out_path(seen[0])) if seen else model

    def _infer(
        self, history: RelativeHistory, rows: np.ndarray, edges: ArrayLike | None
    ) -> pd.DataFrame:
        edges, requested = self._edges(edges), history.requested[rows]
        classes, at_limit = (
            np.empty((len(rows), len(edges) + 2), np.float32),
            np.empty(len(rows), np.float32),
        )
        runtimes = np.empty((len(rows), len(QUANTILES) + 1))

        @torch.inference_mode()
        def fill(batch: slice) -> None:
            query, tokens, cuts = self.tensors(
                *history.describe(rows[batch]), cuts_of(requested[batch], edges)
            )
            output, limit = self.network_(query, tokens), requested[batch, None]
            classes[batch], at_limit[batch] = (
                chance.cpu().numpy() for chance in output.chances(cuts)
            )
            shares = np.exp(np.column_stack(output.runtimes(cuts, requested[batch])))
            runtimes[batch] = np.clip(np.round(limit * shares), 1, limit)

        # Two batches at a time, so that one's compiled loops run beside the other's layers.
        with ThreadPoolExecutor(
            2, initializer=torch.set_num_threads, initargs=(torch.get_num_threads(),)
        ) as pool:
            list(
                pool.map(
                    fill, [slice(start, start + BATCH) for start in range(0, len(rows), BATCH)]
                )
            )
        table = {
            "predicted_class": classes.argmax(1),
            **{f"p{k}": chance for k, chance in enumerate(classes.T)},
        }
        table |= {"p_limit": at_limit, **dict(zip([*QUANTILES, "likeliest_runtime"], runtimes.T))}
        return pd.DataFrame(table | {"predicted_runtime": runtimes[:, MEDIAN].copy()}, copy=False)

    def _edges(self, edges: ArrayLike | None = None) -> np.ndarray:
        edges = checked_edges(self.edges if edges is None else edges)
        if isinstance(self.network_, Attention) and not np.array_equal(edges, REFERENCE_EDGES):
            raise ModelError(
                "a model of format 1 knows the paper's classes alone; train a new one for other edges"
            )
        return edges

    def _examples(
        self, history: RelativeHistory, rows: np.ndarray, stretch: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        """Queries, tokens, cuts, and the fields of a `Truth`."""
        requested, runtime, edges = history.requested[rows], history.runtime[rows], self._edges()
        classes, cuts = (
            error_class(stretch * (requested - runtime), 0, edges),
            cuts_of(requested, edges / stretch[:, None]),
        )
        log_used = np.log(np.minimum(runtime / requested, 1), dtype=np.float32)
        return *history.describe(rows, stretch), cuts, classes, history.hit_limit[rows], log_used

    def tensors(self, *arrays: np.ndarray) -> list[Tensor]:
        return [torch.from_numpy(array).to(self.network_.out.weight.device) for array in arrays]

    def _optimiser(self, rate: float, decay: float) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.network_.parameters(), rate, weight_decay=decay, fused=True)

    def _step(self, optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network_.parameters(), 1.0, foreach=True)
        optimiser.step()


def held_out_path(log: str) -> Path:
    return HELD_OUT / f"without-{site_of(log)}.safetensors"


def _sketch(jobs: pd.DataFrame) -> np.ndarray:
    return np.unique(job_hashes(jobs))[:1000]
