"""From a suite's entries to the rows of a board. Whatever is wrong is refused here, before any training."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

from recarena.api.settings import refuse_unknown
from recarena.api.specs import ModelSpec, Need
from recarena.data.dataset import Dataset
from recarena.data.hashing import digest
from recarena.errors import InputError, unknown
from recarena.evaluation.metrics import check_name
from recarena.protocol.tasks import PLAIN
from recarena.registry import Registry
from recarena.report.rows import row_label
from recarena.store.fingerprints.code import Code, CodeReader
from recarena.store.records import Fit, Reported
from recarena.suite.file import Place, SuiteFile
from recarena.suite.inspection import Inspection, Recipe, inspect
from recarena.suite.schema import MOST_ROWS, ModelEntry, Suite
from recarena.tuning.space import Space, as_data

_NEEDS: dict[Need, tuple[str, Callable[[Dataset], object]]] = {
    "ratings": ("a rating column", lambda data: data.has_ratings),
    "times": ("a time column", lambda data: data.has_times),
    "user_features": (
        "user attributes (demographics), from a `users:` file",
        lambda data: len(data.user_features),
    ),
    "genres": ("item genres, from an `items:` file", lambda data: "genres" in data.item_features),
}


@dataclass(eq=False)
class PlannedModel:
    """One model with its settings: a row of the board, and one more for each of its re-rankers."""

    label: str
    place: Place
    spec: ModelSpec
    model: Recipe
    search: Space | None
    sweep: dict[str, Any]
    rerankers: dict[str, Recipe]
    code: Code
    params_code: Code  # from Python, a parameter may be a function
    reranker_code: dict[str, Code]
    is_chosen: bool = True  # else it joins the board only if its results are stored
    inspection: Inspection = field(default_factory=Inspection)
    failure: Fit | None = None  # of the inspection

    @property
    def key(self) -> str:
        return digest(self.code.fingerprint, self.params_code.fingerprint)

    @property
    def rerankers_key(self) -> str:
        return digest(
            [
                (name, r.params, self.reranker_code[name].fingerprint)
                for name, r in self.rerankers.items()
            ]
        )

    @property
    def settings_key(self) -> str:
        search = None if self.search is None else as_data(self.search)
        return digest(self.spec.name, self.model.params, search, list(self.rerankers))

    @property
    def importable_code(self) -> dict[str, str]:
        pairs = [
            (self.model, self.code),
            *zip(self.rerankers.values(), self.reranker_code.values(), strict=True),
        ]
        return {r.target: code.fingerprint for r, code in pairs if isinstance(r.target, str)}

    def is_current(self) -> bool:
        codes = self.code, self.params_code, *self.reranker_code.values()
        return all(code.is_current() for code in codes)

    @property
    def inspection_key(self) -> str:
        search = None if self.search is None else as_data(self.search)
        return digest("inspection", self.key, search, self.rerankers_key)

    def inspector(self) -> Callable[[], Inspection]:
        return partial(inspect, self.model, self.search, self.rerankers)


def planned_models(
    suite: Suite,
    file: SuiteFile,
    registry: Registry,
    only: Sequence[str] = (),
    kept: Sequence[str] = (),
) -> list[PlannedModel]:
    if sum(math.prod(map(len, entry.sweep.values())) for entry in suite.models) > MOST_ROWS:
        raise file.error(
            ("models",), f"with its sweeps this is past the limit of {MOST_ROWS:,} rows"
        )
    found: list[PlannedModel] = []
    reader, labels = CodeReader(), set()
    for number, entry in enumerate(suite.models):
        try:
            found += _spread(entry, ("models", number), suite, registry, reader)
        except InputError as error:
            raise file.error(
                ("models", number), "; ".join([str(error), *_broken(error, registry)])
            ) from None
    for planned in found:
        for label in (row_label(planned.label, name) for name in (PLAIN, *planned.rerankers)):
            if label in labels:
                raise file.error(
                    planned.place, f"{label!r} is repeated; give each entry its own `name`"
                )
            labels.add(label)
        is_named = planned.label in only or planned.spec.name in only
        planned.is_chosen = is_named if only else planned.label not in kept
        if planned.is_chosen and suite.task not in planned.spec.tasks:
            tasks = " and ".join(planned.spec.tasks)
            raise file.error(
                planned.place,
                f"{planned.spec.name} cannot do the {suite.task} task, only {tasks}",
            )
    known = [name for planned in found for name in (planned.label, planned.spec.name)]
    for name in only:
        if name not in known:
            raise InputError(f"--only: {unknown('model of this suite', name, known)}")
    return found


def _broken(error: InputError, registry: Registry) -> list[str]:
    return (
        [problem for problem in registry.problems if "broken" in problem]
        if "unknown" in str(error)
        else []
    )


def _spread(
    entry: ModelEntry, place: Place, suite: Suite, registry: Registry, reader: CodeReader
) -> list[PlannedModel]:
    if isinstance(entry.model, str):
        spec = registry.models.find(entry.model).spec
    else:
        spec = ModelSpec(entry.model.__name__, entry.model.__qualname__, (suite.task,))
    target = spec.target if isinstance(entry.model, str) else entry.model
    if entry.rerank and suite.task == "rating":
        raise InputError("a re-ranker orders lists, and the rating task has none")
    rerankers = {
        given.name or given.reranker: Recipe(
            registry.rerankers.find(given.reranker).spec.target, given.params
        )
        for given in entry.rerank
    }
    if len(rerankers) < len(entry.rerank):
        raise InputError("a re-ranker is repeated; give each its own `name`")
    reranker_code = {name: reader.read(recipe.target) for name, recipe in rerankers.items()}
    code = reader.read(target)
    spread = []
    for values in product(*entry.sweep.values()):
        sweep = dict(zip(entry.sweep, values, strict=True))
        label = entry.name or (
            entry.model if isinstance(entry.model, str) and "/" in entry.model else spec.name
        )
        label += (
            f" ({', '.join(f'{name}={value}' for name, value in sweep.items())})" if sweep else ""
        )
        recipe = Recipe(target, entry.params | sweep)
        spread.append(
            PlannedModel(
                label,
                place,
                spec,
                recipe,
                entry.search,
                sweep,
                rerankers,
                code,
                reader.read(recipe.params),
                reranker_code,
            )
        )
    return spread


def check_needs(
    suite: Suite, file: SuiteFile, chosen: Sequence[PlannedModel], dataset: Dataset
) -> None:
    wants: list[tuple[Place, str, Need]] = [
        (c.place, c.spec.name, need) for c in chosen for need in c.spec.needs
    ]
    if suite.task == "rating":
        wants.insert(0, (("task",), "the rating task", "ratings"))
    of_metric: dict[str, Need] = {"diversity": "genres", "mape": "ratings"}
    wants += [
        (("metrics",), m, of_metric[kind])
        for m in suite.all_metrics
        if (kind := m.partition("@")[0]) in of_metric
    ]
    for place, who, need in wants:
        what, is_met = _NEEDS[need]
        if not is_met(dataset):
            raise file.error(place, f"{who} needs {what}, and {dataset.name} has none")


def reported_figures(
    suite: Suite, file: SuiteFile, everyone: Sequence[PlannedModel]
) -> list[Reported]:
    labels = [row_label(c.label, name) for c in everyone for name in (PLAIN, *c.rerankers)]
    figures = []
    for number, claims in enumerate(suite.reported):
        candidates = claims.candidates or suite.candidates[0]
        for label, values in claims.figures.items():
            try:
                checked = {
                    check_name(metric, suite.task): value for metric, value in values.items()
                }
                for kind, names, known in (
                    ("row", [label], labels),
                    ("candidate set", [candidates], suite.candidates),
                    ("metric of this suite", list(checked), suite.all_metrics),
                ):
                    refuse_unknown(kind, names, known)
            except ValueError as error:
                raise file.error(("reported", number, "figures", label), str(error)) from None
            figures += [
                Reported(
                    source=claims.source,
                    model=label,
                    candidates=candidates,
                    metric=metric,
                    value=value,
                )
                for metric, value in checked.items()
            ]
    return figures
