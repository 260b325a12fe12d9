"""Write a sample of today's format of records: `python tests/samples/make_sample.py`.

Run it once for each new format, and never again: a sample stands for the folders that users of
that version hold. The classes below exist only here, so the tests open the sample without them.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import recarena
from recarena.store.records import FORMAT
from recarena.testing import planted


class Misses(recarena.Metric):
    lower_is_better = True
    digits = 2

    def measure(self, lists, train):
        return (~lists.hits).sum(axis=1)


class Broken(recarena.Model):
    def fit(self, train, context):
        raise RuntimeError("the gears slipped")

    def score(self, queries, items):
        raise NotImplementedError


def main():
    sample = Path(__file__).with_name(f"format-{FORMAT}")
    sample.mkdir()
    tables = planted(n_users=60)
    with TemporaryDirectory() as out:
        recarena.run(
            name="sample",
            dataset={"path": tables.ratings, "users": tables.users, "items": tables.items},
            candidates=["uniform20", "full"],
            metrics=["ndcg@10", {"metric": Misses, "k": 5, "name": "misses@5"}],
            models=["pop", {"model": "ease", "rerank": "kmeans"}, Broken],
            reported={"source": "An example", "figures": {"pop": {"ndcg@10": 0.5}}},
            tuning={"trials": 2, "metric": "misses@5"},
            seeds=2,
            out=out,
        )
        shutil.copytree(Path(out, "records"), sample / "records")
        shutil.copy(Path(out, "leaderboard.csv"), sample)


if __name__ == "__main__":
    main()
