"""`records/run.json`: the protocol of a finished run, and each model's trials and fits."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, ValidationError

from recarena import files
from recarena.api.settings import first_mistake
from recarena.api.specs import TaskName
from recarena.errors import InputError
from recarena.evaluation.metrics import MetricInfo
from recarena.store import migrations

FORMAT = 2
PLAIN = ""  # in place of a re-ranker's name, for a model's own row
Status = Literal["ok", "failed", "skipped"]
Ending = Literal["converged", "patience", "last epoch", "budget", "time limit"]
Key = Annotated[str, Field(pattern=r"^[0-9a-f]+$")]


class Damaged(InputError):
    """A record that is not as it was written."""


def row_label(model: str, reranker: str) -> str:
    return f"{model} + {reranker}" if reranker else model


class Epoch(BaseModel):
    loss: float | None
    score: float | None  # on validation
    seconds: float  # of training so far


class Fit(BaseModel):
    """What one job did."""

    status: Status | Literal["pruned"] = "ok"
    reason: str = ""
    curve: list[Epoch] = []
    best_epoch: int = 0  # counted from 1
    ending: Ending | None = None  # if it had epochs
    fit_seconds: float = 0
    core_seconds: float = 0  # of the whole job, with its validation
    peak_mb: float = 0
    hardware: str = ""
    # Only a final fit has the rest.
    score_seconds: dict[str, float] = {}  # by candidate set
    rerank_seconds: dict[str, dict[str, float]] = {}  # by re-ranker, then by candidate set
    reranker_failures: dict[str, str] = {}  # the reason, by re-ranker
    remarks: list[str] = []

    @property
    def is_usable(self) -> bool:
        """Whether it has a validation score to compare, though it may have been pruned."""
        return self.status in ("ok", "pruned")

    @property
    def is_cut_short(self) -> bool:
        """Whether more training might have done better."""
        return self.ending in ("budget", "time limit")

    @property
    def score(self) -> float | None:
        return self.curve[self.best_epoch - 1].score if self.curve else None


class Trial(BaseModel):
    fold: int
    params: dict[str, Any]  # the searched ones
    fit: Fit


class Run(BaseModel):
    """A final fit, which was tested."""

    fold: int
    seed: int
    key: Key  # names its Parquet file
    checksum: str = ""  # of that file; format 1 had none
    fit: Fit


class OutsideFile(BaseModel):
    """The predictions of a row that was not trained here."""

    name: str
    checksum: str


class GroupFigure(BaseModel):
    """One figure of one group. The records do not say who is in it."""

    reranker: str
    candidates: str
    grouping: str  # an entry of the suite's `groups`
    group: str
    users: int
    targets: int
    metric: str
    value: float
    margin: float | None  # half of its interval, unless the group has one user


class Entry(BaseModel):
    """One model with its settings: a row of the board, and one more for each re-ranker."""

    label: str
    model: str
    status: Status
    reason: str = ""
    budget: str = ""
    patience: int = 0
    uses_features: bool = True
    reads_history: bool = True
    sweep: dict[str, Any] = {}
    rerankers: list[str] = []
    params: list[dict[str, Any]] = []  # all of them, as used on each fold
    search: dict[str, Any] = {}  # the space of its trials, written as in a suite
    versions: dict[str, str] = {}
    commit: str = ""  # of RecArena, where that is known
    trials: list[Trial] = []
    runs: list[Run] = []
    groups: list[GroupFigure] = []
    outside: OutsideFile | None = None

    @property
    def numbered_trials(self) -> list[tuple[int, Trial]]:
        """Each fold counts its trials from 1."""
        folds = sorted({trial.fold for trial in self.trials})
        by_fold = [[trial for trial in self.trials if trial.fold == fold] for fold in folds]
        return [numbered for own in by_fold for numbered in enumerate(own, 1)]


class Reported(BaseModel):
    """A figure from a paper."""

    source: str
    model: str
    candidates: str
    metric: str
    value: float


class ProtocolRecord(BaseModel):
    dataset: str
    sizes: dict[str, int]
    task: TaskName
    description: list[str]
    candidates: list[str]
    metrics: list[str]
    metric_info: dict[str, MetricInfo]
    main_metric: str
    identity: dict[str, str]  # what must agree for two boards to be merged

    @property
    def has_cold_users(self) -> bool:
        """Whether test users with no history are shown apart from the others."""
        return self.identity["users without a history"] == "apart"


class Results(BaseModel):
    format: int = FORMAT
    name: str
    description: str = ""
    commands: list[str]
    protocol: ProtocolRecord
    entries: list[Entry]
    reported: list[Reported] = []

    @property
    def runs(self) -> list[Run]:
        return [run for entry in self.entries for run in entry.runs]

    @property
    def readers_of_features(self) -> list[str]:
        """The models and metrics whose figures may depend on the feature files."""
        models = [entry.label for entry in self.entries if entry.uses_features and entry.runs]
        metrics = [name for name, info in self.protocol.metric_info.items() if info.uses_features]
        return models + metrics


def manifest_path(folder: Path) -> Path:
    return folder / "records" / "run.json"


def table_path(folder: Path, key: str) -> Path:
    return folder / "records" / f"{key}.parquet"


def write_results(folder: Path, results: Results) -> None:
    content = json.loads(results.model_dump_json())
    content["checksum"] = _checksum(content)
    text = json.dumps(content, separators=(",", ":"), ensure_ascii=False)
    files.write(manifest_path(folder), text + "\n")


def read_results(folder: Path) -> Results:
    """A folder's records, in today's format whichever they were written in."""
    path = manifest_path(folder)
    if not path.is_file():
        raise InputError(
            f"{folder} holds no run records (records/run.json); "
            "give a folder that `bench run` wrote"
        )
    damaged = Damaged(f"{path} is damaged, or was edited; run its suite again to rewrite it")
    try:
        content = json.loads(path.read_bytes())
        refuse_later_format(content["format"], path)
        if content["format"] == 1:
            content = migrations.from_format_1(content)
        elif content.pop("checksum") != _checksum(content):
            raise damaged
        return Results.model_validate(content)
    except ValidationError as error:
        mistake = first_mistake(error)
        raise Damaged(f"{path} is damaged at {mistake.place}: {mistake}") from None
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError):
        raise damaged from None


def refuse_later_format(version: int, path: Path) -> None:
    if version > FORMAT:
        raise InputError(
            f"{path} has format {version}, and this RecArena reads up to {FORMAT}; upgrade it"
        )


def _checksum(content: object) -> str:
    return files.checksum(json.dumps(content, sort_keys=True).encode())
