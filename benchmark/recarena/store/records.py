"""The stored form of a finished run: `records/run.json`, and a Parquet file of per-user results for each fit."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, Field, ValidationError

from recarena import files
from recarena.api.arrays import Array
from recarena.api.settings import explain
from recarena.api.specs import Task
from recarena.errors import InputError
from recarena.evaluation.metrics import PerUser
from recarena.store import migrations

FORMAT = 2
Status = Literal["ok", "failed", "skipped"]
Key = Annotated[str, Field(pattern=r"^[0-9a-f]+$")]


class Damaged(InputError):
    """A record that is not as it was written."""


class Epoch(BaseModel):
    loss: float | None
    score: float | None  # on validation
    seconds: float  # of training so far


class Fit(BaseModel):
    """What one job did. Only a final fit has `score_seconds` and `remarks`."""

    status: Status | Literal["pruned"] = "ok"
    reason: str = ""
    curve: list[Epoch] = []
    best_epoch: int = 0  # counted from 1
    ending: Literal["last epoch", "patience", "time limit"] | None = None  # if it had epochs
    fit_seconds: float = 0
    peak_mb: float = 0
    score_seconds: dict[str, float] = {}
    rerank_seconds: dict[str, dict[str, float]] = {}  # by re-ranker, then by candidate set
    reranker_failures: dict[str, str] = {}  # the reason, by re-ranker
    remarks: list[str] = []
    hardware: str = ""

    @property
    def is_usable(self) -> bool:
        """Whether it has a validation score to compare, though it may have been cut short."""
        return self.status in ("ok", "pruned")

    @property
    def score(self) -> float | None:
        return self.curve[self.best_epoch - 1].score if self.curve else None


class Trial(BaseModel):
    fold: int
    params: dict[str, Any]  # the searched ones
    fit: Fit


class Run(BaseModel):
    fold: int
    seed: int
    key: Key  # names its Parquet file
    checksum: str = ""  # of that file; format 1 had none
    fit: Fit


class Entry(BaseModel):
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
    params: list[dict[str, Any]] = []  # all of them, as chosen for each fold
    versions: dict[str, str] = {}
    trials: list[Trial] = []
    runs: list[Run] = []


class Reported(BaseModel):
    source: str
    model: str
    candidates: str
    metric: str
    value: float


class Protocol(BaseModel):
    dataset: str
    sizes: dict[str, int]
    task: Task
    description: list[str]
    candidates: list[str]
    metrics: list[str]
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
    protocol: Protocol
    entries: list[Entry]
    reported: list[Reported] = []

    @property
    def runs(self) -> list[Run]:
        return [run for entry in self.entries for run in entry.runs]

    @property
    def readers_of_features(self) -> list[str]:
        """The models and metrics whose figures may depend on the feature files."""
        models = [entry.label for entry in self.entries if entry.uses_features and entry.runs]
        return models + [name for name in self.protocol.metrics if name.startswith("diversity")]


def manifest_path(folder: Path) -> Path:
    return folder / "records" / "run.json"


def users_path(folder: Path, key: str) -> Path:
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
        if content["format"] > FORMAT:
            raise InputError(
                f"{path} has format {content['format']}, and this RecArena reads up to "
                f"{FORMAT}; upgrade it"
            )
        if content["format"] == 1:
            content = migrations.from_format_1(content)
        elif content.pop("checksum") != _checksum(content):
            raise damaged
        return Results.model_validate(content)
    except ValidationError as error:
        raise Damaged("{} is damaged at {}: {}".format(path, *explain(error))) from None
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError, AttributeError):
        raise damaged from None


def _checksum(content: object) -> str:
    return files.checksum(json.dumps(content, sort_keys=True).encode())


def read_table(folder: Path, run: Run) -> bytes:
    """A run's Parquet file."""
    path = users_path(folder, run.key)
    content = path.read_bytes() if path.is_file() else b""
    try:
        if run.checksum and files.checksum(content) != run.checksum:
            raise ValueError("the checksum differs")
        if not run.checksum:
            UserResults.from_parquet(content)
    except (ValueError, KeyError, OSError, pa.ArrowException):
        raise Damaged(f"{path} is missing or damaged; run its suite again") from None
    return content


@dataclass(frozen=True, eq=False)
class UserResults:
    """One fit's test, with an entry for each tested user. It holds no id and no row of the dataset."""

    users: Array
    groups: dict[str, Array]  # a count for each user, as its number of binary digits
    metrics: Mapping[tuple[str, str, str], PerUser]  # by re-ranker, candidate set and metric

    @classmethod
    def joined(cls, folds: Sequence["UserResults"]) -> "UserResults":
        """Several folds, one after the other. A user may then have several entries."""
        if len(folds) == 1:
            return folds[0]
        columns = [column for column in folds[0].metrics if all(column in f.metrics for f in folds)]
        return cls(
            np.concatenate([fold.users for fold in folds]),
            {name: np.concatenate([f.groups[name] for f in folds]) for name in folds[0].groups},
            {
                column: PerUser(
                    np.concatenate([fold.metrics[column].total for fold in folds]),
                    np.concatenate([fold.metrics[column].weight for fold in folds]),
                )
                for column in columns
            },
        )

    def to_parquet(self) -> bytes:
        columns = {
            "user": self.users.astype(np.int32),
            **{name: g.astype(np.int8) for name, g in self.groups.items()},
        }
        for names, values in self.metrics.items():
            columns["/".join(("total", *names[::-1]))] = values.total
            if (values.weight != 1).any():
                columns["/".join(("weight", *names[::-1]))] = values.weight
        sink = pa.BufferOutputStream()
        encodings = {
            "use_dictionary": list(columns)[1:],
            "column_encoding": {"user": "DELTA_BINARY_PACKED"},
        }
        pq.write_table(
            pa.table(columns),
            sink,
            compression="zstd",
            store_schema=False,
            write_statistics=False,
            **encodings,
        )
        return bytes(sink.getvalue())

    @classmethod
    def from_parquet(cls, content: bytes) -> "UserResults":
        table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
        columns = {name: table[name].to_numpy() for name in table.column_names}
        users, metrics = columns.pop("user"), {}
        for name, total in columns.items():
            if name.startswith("total/"):
                _, metric, candidates, reranker = name.split("/", 3)
                weight = columns.get(name.replace("total", "weight", 1), np.ones(len(users)))
                metrics[reranker, candidates, metric] = PerUser(total, weight)
        return cls(
            users, {name: group for name, group in columns.items() if "/" not in name}, metrics
        )
