"""Which stored files a finished run can recommend from."""

from collections.abc import Sequence
from typing import Any, Self

from pydantic import BaseModel

from recarena.api.specs import Task
from recarena.execution.study import Study
from recarena.protocol.experiment import Arena

SERVING = "serving"  # its key in the store


class Served(BaseModel):
    key: str  # of the first seed's pickle
    model: str
    new_users: tuple[str, ...]
    rerankers: dict[str, tuple[str, dict[str, Any]]]  # the target and the parameters


class Serving(BaseModel):
    task: Task
    exclude_seen: bool
    dataset: str
    stage: str  # whose known rows the models were fitted on
    models: dict[str, Served]

    @classmethod
    def of(cls, arena: Arena, studies: Sequence[Study]) -> Self:
        models = {
            study.planned.label: Served(
                key=study.finals[0].key,
                model=study.planned.spec.name,
                new_users=study.planned.spec.new_users,
                rerankers={
                    name: (str(r.target), dict(r.params))
                    for name, r in study.planned.rerankers.items()
                },
            )
            for study in studies
            if not study.failure
        }
        return cls(
            task=arena.suite.task,
            exclude_seen=arena.suite.masks_seen,
            dataset=arena.dataset_key,
            stage=arena.stages[0][arena.suite.refit],
            models=models,
        )
