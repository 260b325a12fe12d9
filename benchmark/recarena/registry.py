"""Discovery of models, re-rankers and datasets through the `recarena` entry points."""

from collections import defaultdict
from dataclasses import dataclass, field
from importlib.metadata import EntryPoint, entry_points
from typing import Generic, TypeVar

import pluggy

from recarena.api import specs
from recarena.api.specs import DatasetSpec, ModelSpec, RerankerSpec
from recarena.errors import InputError, unknown

Spec = TypeVar("Spec", ModelSpec, RerankerSpec, DatasetSpec)


@dataclass(frozen=True)
class Offer(Generic[Spec]):
    spec: Spec
    package: str


@dataclass
class Catalogue(Generic[Spec]):
    kind: str
    spec_type: type[Spec]
    offers: defaultdict[str, list[Offer[Spec]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, offered: list[Spec], package: str) -> None:
        if not all(isinstance(spec, self.spec_type) for spec in offered):
            raise TypeError(f"its {self.kind} hook must return a list of {self.spec_type.__name__}")
        for spec in offered:
            self.offers[spec.name].append(Offer(spec, package))

    def all(self) -> list[Offer[Spec]]:
        return [offer for name in sorted(self.offers) for offer in self.offers[name]]

    def has(self, name: str) -> bool:
        try:
            self.find(name)
        except InputError:
            return False
        return True

    def find(self, name: str) -> Offer[Spec]:
        """Look up `name`, or `package/name` where two packages claim it."""
        package, _, short = name.rpartition("/")
        short = short if short in self.offers else short.lower()
        found = [offer for offer in self.offers.get(short, ()) if package in ("", offer.package)]
        if not found:
            raise InputError(unknown(self.kind, name, sorted(self.offers)))
        if len(found) > 1:
            raise InputError(self._clash(short))
        return found[0]

    def clashes(self) -> list[str]:
        return [self._clash(name) for name, offers in self.offers.items() if len(offers) > 1]

    def _clash(self, name: str) -> str:
        packages = sorted(offer.package for offer in self.offers[name])
        choices = " or ".join(f"{package}/{name}" for package in packages)
        return f"the {self.kind} {name!r} is claimed by {' and '.join(packages)}; write {choices}"


class Registry:
    """What the installed plugins offer. A broken plugin is noted in `problems`, and the rest work."""

    def __init__(self) -> None:
        self.models = Catalogue("model", ModelSpec)
        self.rerankers = Catalogue("re-ranker", RerankerSpec)
        self.datasets = Catalogue("dataset", DatasetSpec)
        self.problems: list[str] = []
        for entry in entry_points(group="recarena"):
            package = entry.dist.name if entry.dist else entry.module
            try:
                self._load(entry, package)
            except (Exception, SystemExit) as error:
                self.problems.append(
                    f"the plugin of {package} is broken: {type(error).__name__}: {error}"
                )
        self.problems += self.models.clashes() + self.rerankers.clashes() + self.datasets.clashes()

    def _load(self, entry: EntryPoint, package: str) -> None:
        # A manager for each plugin: a shared one stops at the first fault and hides a repeated name.
        manager = pluggy.PluginManager("recarena")
        manager.add_hookspecs(specs)
        manager.register(entry.load())
        manager.check_pending()
        self.models.add(
            [spec for found in manager.hook.recarena_models() for spec in found], package
        )
        self.rerankers.add(
            [spec for found in manager.hook.recarena_rerankers() for spec in found], package
        )
        self.datasets.add(
            [spec for found in manager.hook.recarena_datasets() for spec in found], package
        )
