"""What a suite may say, and the defaults for what it leaves out."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PlainValidator,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from recarena.api.model import Model
from recarena.api.settings import Settings
from recarena.api.specs import Task
from recarena.evaluation.metrics import check_name
from recarena.protocol.candidates import CandidateRule
from recarena.protocol.tasks import RATED
from recarena.reading.settings import DataSettings, Filters, SplitSettings
from recarena.tuning.space import Space

DEFAULT_TRIALS = 10
MOST_TRIALS = 10_000
MOST_SEEDS = 1_000
MOST_ROWS = 1_000  # of a board, once sweeps are spread out
_SPLITS = {"ranking": "leave_one_out", "rating": "random", "cold_start": "users"}
_METRICS = {
    "ranking": ("hr@10", "ndcg@10"),
    "rating": ("rmse", "mae"),
    "cold_start": ("precision@10", "ndcg@10"),
}


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple | range) else [given]


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    if len(set(values)) < len(values):
        raise ValueError(f"{max(values, key=values.count)!r} is listed twice")
    return values


def _model(given: Any) -> str | type[Model]:
    if isinstance(given, str) or (isinstance(given, type) and issubclass(given, Model)):
        return given
    raise ValueError(f"expected the name of a model (got {given!r})")


class Rerank(Settings):
    shorthand = "reranker"

    reranker: str
    name: str | None = None
    params: dict[str, Any] = {}


class ModelEntry(Settings):
    shorthand = "model"

    model: Annotated[str | type[Model], PlainValidator(_model)]  # a class can come only from Python
    name: Annotated[str, Field(min_length=1)] | None = None
    params: dict[str, Any] = {}
    search: Space | None = None
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    rerank: Annotated[tuple[Rerank, ...], BeforeValidator(_listed)] = ()

    @model_validator(mode="after")
    def _sweep_is_not_searched(self) -> Self:
        if both := set(self.sweep) & set(self.search or ()):
            raise ValueError(
                f"{min(both)!r} is in both `sweep` and `search`; a sweep tests each value, and a "
                "search chooses one, so keep it in only one of them"
            )
        return self


class Tuning(Settings):
    shorthand = "trials"

    trials: Annotated[int, Field(ge=0, le=MOST_TRIALS)] | None = (
        None  # left out: the default, or the whole grid
    )
    metric: str | None = None
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    prune: bool = True
    parallel: PositiveInt = 2
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0


class Claims(Settings):
    source: str
    candidates: str | None = None
    figures: dict[str, dict[str, float]]  # by row label, then by metric


class Suite(Settings):
    name: Annotated[str, Field(min_length=1)] = "suite"
    description: str = ""
    dataset: DataSettings
    filters: Filters = Filters()
    task: Task = "ranking"
    split: SplitSettings
    candidates: Annotated[
        tuple[str, ...], BeforeValidator(_listed), Field(min_length=1), AfterValidator(_distinct)
    ]
    metrics: Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]
    exclude_seen: bool | None = None
    liked: float = 3.5
    seeds: Annotated[
        tuple[Annotated[NonNegativeInt, Field(lt=2**32)], ...],
        Field(min_length=1, max_length=MOST_SEEDS),
        AfterValidator(_distinct),
    ] = (0,)
    tuning: Tuning = Tuning(trials=0)
    patience: PositiveInt = 5
    refit: bool = False
    time_limit: PositiveFloat = 6 * 3600.0
    models: Annotated[tuple[ModelEntry, ...], BeforeValidator(_listed), Field(min_length=1)]
    reported: Annotated[tuple[Claims, ...], BeforeValidator(_listed)] = ()

    @model_validator(mode="before")
    @classmethod
    def _task_defaults(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        given = {key: value for key, value in given.items() if value is not None}
        task = task if (task := str(given.get("task"))) in _SPLITS else "ranking"
        data = given["dataset"] if isinstance(given.get("dataset"), Mapping) else {}
        method = "given" if "train" in data else _SPLITS[task]
        if isinstance(given.get("split"), Mapping):
            given["split"] = {"method": method, **given["split"]}
        if isinstance(count := given.get("seeds"), int):
            given["seeds"] = range(min(count, MOST_SEEDS + 1))
        candidates = RATED if task == "rating" else "fixed" if "negatives" in data else "full"
        return {"split": method, "metrics": _METRICS[task], "candidates": candidates} | given

    @field_validator("metrics")
    @classmethod
    def _known_metrics(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        return _distinct(
            tuple(check_name(name, info.data.get("task", "ranking")) for name in names)
        )

    @field_validator("tuning")
    @classmethod
    def _known_tuning_metric(cls, tuning: Tuning, info: ValidationInfo) -> Tuning:
        metric = tuning.metric and check_name(tuning.metric, info.data.get("task", "ranking"))
        return tuning.model_copy(update={"metric": metric})

    @field_validator("candidates")
    @classmethod
    def _known_candidates(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        has_file = "dataset" in info.data and info.data["dataset"].negatives is not None
        if info.data.get("task") == "rating":
            if names != (RATED,) or has_file:
                raise ValueError(
                    "the rating task scores the held-out rows, and takes no candidates or negatives"
                )
            return names
        for name in names:
            CandidateRule.parse(name)
        if "fixed" in names[has_file:] or (has_file and names[0] == "full"):
            raise ValueError(
                "a file of `negatives` in `dataset` fills the first candidate set, such as `fixed`"
            )
        return names

    @model_validator(mode="after")
    def _split_fits(self) -> Self:
        method = self.split.method
        if (method == "given") != (self.dataset.train is not None):
            raise ValueError(
                "`train` and `test` files go with the split method `given`, and with no other"
            )
        if method != "given" and (method == "users") != (self.task == "cold_start"):
            raise ValueError(
                "the split method `users` goes with `task: cold_start`, and with no other"
            )
        if method == "kfold" and self.dataset.negatives is not None:
            raise ValueError("one file of `negatives` cannot serve several folds")
        return self

    @property
    def masks_seen(self) -> bool:
        """`exclude_seen`, which by default is true unless repeats are kept."""
        if self.exclude_seen is None:
            return self.dataset.repeats != "keep"
        return self.exclude_seen

    @property
    def main_metric(self) -> str:
        """It tunes, stops training and orders the board."""
        return self.tuning.metric or next(
            (m for m in ("ndcg@10", "rmse") if m in self.metrics), self.metrics[0]
        )

    @property
    def all_metrics(self) -> tuple[str, ...]:
        """With the main metric, and with the count of pairs that each `mape@k` rests on."""
        pairs = [
            name.replace("mape", "pairs")
            for name in (*self.metrics, self.main_metric)
            if name.startswith("mape@")
        ]
        return tuple(dict.fromkeys((*self.metrics, self.main_metric, *pairs)))
