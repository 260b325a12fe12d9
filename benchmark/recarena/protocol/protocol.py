"""A protocol: all the choices that decide what the models are asked, and how they are judged."""

from dataclasses import dataclass

from recarena.api.sampler import Sampler
from recarena.api.split import Split
from recarena.api.task import Task
from recarena.data.dataset import Dataset
from recarena.evaluation.metrics import NamedMetric

FULL = "full"  # the candidate set of all items
FIXED = "fixed"  # the one whose negatives come from a file
RATED = "rated"  # the rating task's only one: the held-out rows


@dataclass(frozen=True)
class CandidateSet:
    """The items that a case's targets are ranked among."""

    name: str
    sampler: Sampler | None = None
    sampler_name: str = ""  # it seeds the draws, so `uniform100` holds all of `uniform10`

    def describe(self, exclude_seen: bool) -> str:
        if self.name == FULL:
            seen = "but those that the user has seen" if exclude_seen else "seen or not"
            return f"`full`: every item is ranked, {seen}."
        pool = "unseen items" if exclude_seen else "other items, seen or not,"
        if self.sampler is None:
            negatives = f"the {pool} from a file"
        else:
            negatives = f"{self.sampler.params.size} {pool} {self.sampler.describe()}"
        return f"`{self.name}`: targets are ranked among {negatives}, the same for every model."


@dataclass(frozen=True)
class Protocol:
    task: Task
    split: Split
    split_name: str
    seed: int  # of the split and the negatives
    candidate_sets: tuple[CandidateSet, ...]  # the first one tunes and orders the board
    exclude_seen: bool | None  # None leaves it to the dataset
    metrics: tuple[NamedMetric, ...]
    main_metric: NamedMetric  # it tunes, stops training and orders the board
    refit: bool

    @property
    def candidate_names(self) -> tuple[str, ...]:
        return tuple(candidate_set.name for candidate_set in self.candidate_sets)

    def masks_seen(self, dataset: Dataset) -> bool:
        """By default seen items are masked, unless users return to them."""
        wanted = not dataset.keeps_repeats if self.exclude_seen is None else self.exclude_seen
        return wanted and self.makes_lists

    @property
    def makes_lists(self) -> bool:
        return self.task.predicts == "lists"
