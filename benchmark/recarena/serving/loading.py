"""Loading a finished run's fitted model. It reads pickles, so open only folders that you made."""

from dataclasses import dataclass
from pathlib import Path

from recarena.api.inputs import Context, Train
from recarena.api.model import Model, Reranker
from recarena.api.task import Task
from recarena.data.dataset import Dataset
from recarena.errors import InputError, unknown
from recarena.execution import machine
from recarena.protocol.tasks import TASKS
from recarena.recipes import Recipe
from recarena.registry import Registry
from recarena.serving.index import SERVING, Served, Serving
from recarena.store.cache import Cache
from recarena.store.pickles import thaw


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A row of a board, ready to score."""

    served: Served
    model: Model
    reranker: Reranker | None
    dataset: Dataset
    train: Train  # the rows that the model learned from
    task: Task
    exclude_seen: bool


def load_model(folder: Path, label: str, reranker_name: str | None = None) -> FittedModel:
    """The first seed's model of a row. A label such as `ease + kmeans` names the re-ranker too."""
    cache = Cache(folder)
    serving = cache.read_meta(SERVING, Serving)
    if serving is None:
        raise InputError(
            f"{folder} holds no fitted models that this RecArena can read. Give a folder of "
            "`bench run`, not a published board; if it is one, run its suite again"
        )
    if label not in serving.models and " + " in label:
        label, _, reranker_name = label.rpartition(" + ")
    if label not in serving.models:
        raise InputError(unknown("finished model", label, serving.models))
    served = serving.models[label]

    pickled = cache.read(served.key, "model")
    has_data = cache.has(serving.dataset, "arrays") and cache.has(serving.stage, "arrays")
    if pickled is None or not has_data:
        raise InputError(
            f"the files of {label} in {cache.folder} are missing or damaged; run its suite "
            "again. A model that cannot be pickled is never stored"
        )
    dataset = cache.shared(serving.dataset)
    train = cache.shared(serving.stage).known
    model = thaw(pickled, train)
    task = TASKS[serving.task](serving.liked)

    reranker = None
    if reranker_name:
        context = Context(
            task=task.name, exclude_seen=serving.exclude_seen, threads=machine.cores()
        )
        reranker = _reranker_recipe(served, reranker_name).make()
        reranker.fit(train, model, context)
    return FittedModel(served, model, reranker, dataset, train, task, serving.exclude_seen)


def _reranker_recipe(served: Served, name: str) -> Recipe:
    """With the suite's parameters if it listed this re-ranker, and else with the defaults."""
    if name in served.rerankers:
        target, params = served.rerankers[name]
        return Recipe(target, params)
    return Recipe(Registry().rerankers.find(name).spec.target, {})
