"""From a suite's split, candidate sets and metrics to a `Protocol`.

Each is a name, a block with parameters or, from Python, a class or an object.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from recarena.api.component import Component
from recarena.api.metric import MOST_K, BaseMetric, Metric, RatingMetric
from recarena.api.sampler import MOST_NEGATIVES, Sampler
from recarena.api.split import Split
from recarena.api.task import Task
from recarena.errors import InputError, Mistake, at, blaming, refuse_repeats
from recarena.evaluation.metrics import MetricInfo, NamedMetric
from recarena.protocol.protocol import FIXED, FULL, RATED, CandidateSet, Protocol
from recarena.protocol.tasks import TASKS
from recarena.recipes import Recipe, params_as_json, validated_params
from recarena.registry import Offers, Registry
from recarena.suite.schema import Suite

_PREFERRED_MAIN_METRICS = ("ndcg@10", "rmse")
# A name heads a column of the CSV or names a file of `bench split`, so these are taken.
_TAKEN_NAMES = {
    *("model", "candidates", "status", "rank", "ties_best", "p_value", "seeds", "trials", "params"),
    *("reason", "fit_seconds", "score_seconds", "peak_mb"),
    *("train", "valid", "test", "users", "items", FULL, FIXED, RATED),
}


@dataclass(frozen=True)
class _Choice:
    """One plugin as the suite gave it."""

    plugin: str | type
    params: dict[str, Any] = field(default_factory=dict)
    name: str | None = None

    @classmethod
    def read(cls, given: Any, key: str) -> "_Choice":
        """`key` names the plugin in a block, as in `{metric: hr, k: 5, name: top5}`."""
        if isinstance(given, Mapping):
            if key not in given:
                raise Mistake(f"this block needs the key `{key}`")
            inner = cls.read(given[key], key)
            params = {name: given[name] for name in given if name not in (key, "name")}
            return cls(inner.plugin, inner.params | params, given.get("name"))
        if isinstance(given, Component):
            return cls(type(given), dict(given.params))
        if not isinstance(given, str | type):
            raise Mistake(f"expected the name of a {key} (got {str(given)[:60]})")
        return cls(given)

    def make(self, base: type[Any], offers: Offers[Any]) -> tuple[str, Recipe, Any]:
        """The plugin's own name, its recipe with every parameter, and the object."""
        if isinstance(self.plugin, str):
            spec = offers.find(self.plugin).spec
            name, target = spec.name, spec.target
        else:
            name, target = self.plugin.__name__, self.plugin
        with blaming(name):
            cls = Recipe(target).load(base)
            params = dict(validated_params(cls, self.params))
            return name, Recipe(target, params), cls(**self.params)

    def label(self, usual: str) -> str:
        label = str(self.name or usual)
        if label in _TAKEN_NAMES or not re.fullmatch(r"\w[\w .@%+-]*", label):
            raise Mistake(f"{label!r} cannot be its name: use another, of letters and digits")
        return label


def protocol_of(suite: Suite, registry: Registry) -> Protocol:
    task = TASKS[suite.task](suite.liked)
    if suite.dataset.name:
        with at("dataset"):
            registry.datasets.find(suite.dataset.name)
    with at("split"):
        split_name, split = _split(suite, task, registry)
    with at("candidates"):
        candidate_sets = _candidate_sets(suite, task, registry)
    metrics, main_metric = _metrics(suite, task, registry)
    return Protocol(
        task=task,
        split=split,
        split_name=split_name,
        seed=suite.split.seed,
        candidate_sets=candidate_sets,
        exclude_seen=suite.exclude_seen,
        metrics=metrics,
        main_metric=main_metric,
        refit=suite.refit,
    )


def _split(suite: Suite, task: Task, registry: Registry) -> tuple[str, Split]:
    has_parts = suite.dataset.train is not None
    if suite.dataset.name:
        has_parts = registry.datasets.find(suite.dataset.name).spec.has_split
    method = suite.split.method or ("given" if has_parts else task.default_split)
    choice = _Choice.read({**suite.split.params, "method": method}, "method")
    name, _, split = choice.make(Split, registry.splits)
    if (name == "given") != has_parts:
        raise Mistake(
            "ready-made `train` and `test` parts go with the split `given`, and with no other"
        )
    if isinstance(method, str):
        tasks = registry.splits.find(method).spec.tasks
        if task.name not in tasks:
            raise Mistake(
                f"the split `{name}` is for `task: {' or '.join(tasks)}`, not {task.name}"
            )
    return name, split


def _candidate_sets(suite: Suite, task: Task, registry: Registry) -> tuple[CandidateSet, ...]:
    has_file = suite.dataset.negatives is not None
    if task.predicts == "ratings":
        if has_file or suite.candidates not in ((), (RATED,)):
            raise Mistake(
                "the rating task scores the held-out rows, and takes no candidates or negatives"
            )
        return (CandidateSet(RATED),)
    entries = suite.candidates or (FIXED if has_file else FULL,)
    candidate_sets = tuple(_candidate_set(entry, registry) for entry in entries)
    names = [candidate_set.name for candidate_set in candidate_sets]
    refuse_repeats(names)
    not_from_the_file = names[1:] if has_file else names
    if FIXED in not_from_the_file or (has_file and names[0] == FULL):
        raise Mistake(
            "a file of `negatives` in `dataset` fills the first candidate set, such as `fixed`"
        )
    return candidate_sets


def _candidate_set(given: Any, registry: Registry) -> CandidateSet:
    if given in (FULL, FIXED):
        return CandidateSet(given)
    choice = _Choice.read(given, "sampler")
    if isinstance(given, str):
        choice = _sized(given, registry)
    name, _, sampler = choice.make(Sampler, registry.samplers)
    return CandidateSet(choice.label(f"{name}{sampler.params.size}"), sampler, name)


def _sized(text: str, registry: Registry) -> _Choice:
    """`uniform100` stands for `{sampler: uniform, size: 100}`."""
    name = text.rstrip("0123456789")
    size = int(text.removeprefix(name)[:10] or 0)
    if not size or name not in registry.samplers:
        options = [f"{sampler}{size or 100}" for sampler in registry.samplers.by_name]
        raise Mistake(registry.samplers.unknown(text, [FULL, *options]))
    if size > MOST_NEGATIVES:
        raise Mistake(f"{text} is past the limit of {MOST_NEGATIVES:,} negatives; use `full`")
    return _Choice(name, {"size": size})


def _metrics(
    suite: Suite, task: Task, registry: Registry
) -> tuple[tuple[NamedMetric, ...], NamedMetric]:
    """All the metrics of the board, and the main one."""
    with at("metrics"):
        listed = [
            named_metric(one, task, registry) for one in suite.metrics or task.default_metrics
        ]
        refuse_repeats([metric.name for metric in listed])
    by_name = {metric.name: metric for metric in listed}

    wanted = suite.tuning.metric
    if wanted is None:
        wanted = next((name for name in _PREFERRED_MAIN_METRICS if name in by_name), listed[0].name)
    if isinstance(wanted, str) and wanted in by_name:
        main = by_name[wanted]
    else:
        with at("tuning", "metric"):
            main = named_metric(wanted, task, registry)
            if by_name.setdefault(main.name, main).info != main.info:
                raise Mistake(f"`metrics` has another {main.name}; give this one its own `name`")

    for metric in [named.metric for named in by_name.values()]:
        for name in metric.shown_with:
            companion = named_metric(f"{name}@{metric.k}" if metric.k else name, task, registry)
            by_name.setdefault(companion.name, companion)
    return tuple(by_name.values()), by_name[main.name]


def named_metric(given: Any, task: Task, registry: Registry) -> NamedMetric:
    offers = registry.metrics[task.predicts]
    base: type[BaseMetric] = Metric if task.predicts == "lists" else RatingMetric
    choice = _Choice.read(given, "metric")
    if isinstance(choice.plugin, str) and task.predicts == "lists":
        choice = _with_k(choice, offers, needs_k=isinstance(given, str))
    name, recipe, metric = choice.make(base, offers)
    params = ", ".join(f"{key}={value}" for key, value in params_as_json(metric.params).items())
    info = MetricInfo(
        definition=f"{name}({params})",
        lower_is_better=metric.lower_is_better,
        is_root=metric.is_root,
        digits=metric.digits,
        uses_features=metric.uses_features,
    )
    return NamedMetric(
        choice.label(f"{name}@{metric.k}" if metric.k else name), metric, recipe, info
    )


def _with_k(choice: _Choice, offers: Offers[Any], needs_k: bool) -> _Choice:
    """`NDCG@10` stands for `{metric: ndcg, k: 10}`."""
    text = str(choice.plugin)
    name, at_sign, digits = text.replace(" ", "").partition("@")
    if not at_sign and not needs_k:
        return choice
    k = int(digits) if re.fullmatch(r"[1-9]\d{0,9}", digits) else 0
    if not k or name not in offers:
        raise InputError(offers.unknown(text, [f"{known}@{k or 10}" for known in offers.by_name]))
    if k > MOST_K:
        raise Mistake(f"{text} is past the limit of k = {MOST_K:,}")
    return replace(choice, plugin=name, params={"k": k} | choice.params)
