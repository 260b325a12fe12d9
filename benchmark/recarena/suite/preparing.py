"""From a suite to its dataset, and on to its experiment."""

from recarena.data.dataset import Dataset
from recarena.data.events import with_target_events
from recarena.errors import at
from recarena.protocol.experiment import Experiment
from recarena.protocol.fixed_negatives import FixedNegatives
from recarena.protocol.protocol import Protocol
from recarena.protocol.tasks import TASKS
from recarena.reading.loading import load
from recarena.reading.negatives import read_negatives
from recarena.registry import Registry
from recarena.suite.choices import protocol_of
from recarena.suite.item_text import with_text_vectors
from recarena.suite.schema import Suite


def dataset_of(suite: Suite, registry: Registry) -> Dataset:
    split = suite.split
    dataset = load(
        suite.dataset,
        suite.filters,
        split.ties,
        split.seed,
        registry,
        suite.target_events,
        counts_hits=TASKS[suite.task].predicts == "lists",
    )
    with at("target_events"):
        dataset = with_target_events(dataset, suite.target_events)
    if suite.text_encoder:
        with at("text_encoder"):
            dataset = with_text_vectors(dataset, suite.text_encoder)
    return dataset


def experiment_on(dataset: Dataset, suite: Suite, protocol: Protocol) -> Experiment:
    return Experiment.of(dataset, protocol, _fixed_negatives(suite, dataset))


def experiment_of(suite: Suite, registry: Registry) -> Experiment:
    """Both steps at once, for a caller that trains none of the suite's models."""
    protocol = protocol_of(suite, registry)
    return experiment_on(dataset_of(suite, registry), suite, protocol)


def _fixed_negatives(suite: Suite, dataset: Dataset) -> FixedNegatives | None:
    settings = suite.dataset
    if settings.negatives is None:
        return None
    source, users, items = read_negatives(settings.negatives, settings)
    return FixedNegatives(source, dataset.user_ids.find(users), dataset.item_ids.find(items))
