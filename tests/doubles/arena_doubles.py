"""A plugin of small models that behave, or misbehave, on demand."""

import os
import signal
import time

import numpy as np

from recarena import (
    Metric,
    MetricSpec,
    Model,
    ModelSpec,
    Parts,
    Reranker,
    RerankerSpec,
    Sampler,
    SamplerSpec,
    Split,
    SplitSpec,
    hookimpl,
)


@hookimpl
def recarena_models():
    return [
        ModelSpec("faulty", "arena_doubles:Faulty"),
        ModelSpec("stepper", "arena_doubles:Stepper"),
        ModelSpec("unimportable", "no_such_module:Model"),
    ]


@hookimpl
def recarena_rerankers():
    return [
        RerankerSpec("spoiler", "arena_doubles:Spoiler"),
        RerankerSpec("unimportable", "no_such_module:Reranker"),
    ]


@hookimpl
def recarena_metrics():
    return [MetricSpec("listed", "arena_doubles:Listed")]


@hookimpl
def recarena_splits():
    return [SplitSpec("halves", "arena_doubles:Halves")]


@hookimpl
def recarena_samplers():
    return [SamplerSpec("rare", "arena_doubles:Rare")]


class Listed(Metric):
    class Params(Metric.Params):
        scale: int = 1

    def measure(self, lists, train):
        return self.params.scale * (lists.items >= 0).sum(axis=1)


class Halves(Split):
    def split(self, log):
        share_later = log.n_later / log.user_counts[log.users]
        return Parts(test=share_later < 0.25, valid=share_later < 0.5)


class Rare(Sampler):
    def item_weights(self, train):
        return 1 / (1 + train.item_counts)


class Spoiler(Reranker):
    class Params(Reranker.Params):
        fault: str

    def rerank(self, queries, items, scores):
        match self.params.fault:
            case "raise":
                raise RuntimeError("the order was lost")
            case "crash":
                os._exit(9)
            case "slow":
                time.sleep(0.2)
        return items


HOARD = []


class Faulty(Model):
    class Params(Model.Params):
        fault: str = "none"

    def fit(self, train, context):
        match self.params.fault:
            case "raise":
                raise RuntimeError("the gears slipped")
            case "exit":
                raise SystemExit(3)
            case "crash":
                os.kill(os.getpid(), signal.SIGSEGV)
            case "killed":
                os.kill(os.getpid(), signal.SIGKILL)
            case "hang":
                time.sleep(600)
            case "memory":
                np.ones(2**50)
            case "hoard":
                HOARD.append(np.ones(200 * 2**17))
            case "write":
                train.items[0] = 0

    def score(self, queries, items):
        value = {"undefined": np.nan, "inf": np.inf}.get(self.params.fault, 1.0)
        return np.full(len(items) if self.params.fault == "shape" else items.shape, value)


class Stepper(Model):
    """Popularity under noise that fades with each epoch and is least at `x` = 0.3. It logs fits."""

    class Params(Model.Params):
        x: float = 0.9
        epochs: int = 3
        pause: float = 0.0
        stall: float = 0.0  # seconds that its fourth epoch takes
        forgets: bool = False  # its pickle loses what it has learned

    search = {"x": {"low": 0.0, "high": 1.0}}

    def fit(self, train, context):
        if log := os.environ.get("FIT_LOG"):
            with open(log, "a") as file:  # noqa: PTH123
                file.write(f"{self.params.x} {context.seed}\n")
        if self.params.x < 0:
            raise ValueError("x is negative")
        noise = np.random.default_rng(context.seed).normal(size=train.n_items)
        for epoch in range(1, self.params.epochs + 1):
            time.sleep(self.params.pause + self.params.stall * (epoch == 4))
            self.scores = np.log1p(train.item_counts) + noise * (
                4 * abs(self.params.x - 0.3) + 1 / epoch
            )
            yield 1 / epoch

    def score(self, queries, items):
        return self.scores[items]

    def snapshot(self):
        copy = Stepper(**dict(self.params))
        copy.scores = self.scores
        return copy

    def __getstate__(self):
        return vars(self) | ({"scores": -self.scores} if self.params.forgets else {})
