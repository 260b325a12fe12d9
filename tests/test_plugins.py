import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, bench, board, write_suite

from recarena import Model
from recarena.testing import check_model, planted, run_checks


def install(package, monkeypatch):
    """With pip, into a folder that only this test's processes see."""
    target = Path("site").resolve()
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
    ]
    subprocess.run([*pip, "--target", target, package], check=True)
    monkeypatch.setenv("PYTHONPATH", str(target))


def fake_package(name, source):
    (info := Path(f"{name}-1.0.dist-info")).mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[recarena]\nplugin = {name}\n")
    Path(f"{name}.py").write_text(source)


def test_a_new_plugin_installs_passes_its_test_and_beats_popularity(cli, tmp_path, monkeypatch):
    assert cli("plugin", "new", "my-model").status == 0
    assert cli("plugin", "new", "my-model").status == 2
    install(tmp_path / "my-model", monkeypatch)
    assert re.search(r"my-model +ranking +my-model", bench("models").out)
    assert subprocess.run([sys.executable, "-m", "pytest", "-q", "my-model"]).returncode == 0
    assert bench("run", "my-model/suite.yaml", "--only", "pop,my-model", "--trials", 0).status == 0
    scores = board(tmp_path / "results/my-model").query("candidates == 'full'")["ndcg@10"]
    assert scores["my-model"] > 1.5 * scores["pop"]


@pytest.mark.parametrize("name", ["../up", "My Model", "pop", "json", "numpy", "class"])
def test_a_name_that_cannot_be_a_plugins_is_refused(cli, tmp_path, name):
    assert cli("plugin", "new", name).status == 2
    assert list(tmp_path.iterdir()) == []


def test_the_example_package_installs_and_passes_the_checks(monkeypatch):
    install(ROOT / "examples/recarena-example", monkeypatch)
    result = bench("plugin", "check", "mean_pool")
    assert (result.status, result.out.count("ok  ")) == (0, 9)


def test_the_tutorials_code_runs_as_a_notebook_would():
    code = "\n".join(
        re.findall(r"```python\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
    )
    code += "\nscores = board.set_index('model')['ndcg@10']"
    code += "\nassert (scores.drop('pop') > scores['pop']).all() and len(scores) == 4"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_broken_and_clashing_plugins_are_named_and_the_others_work(tmp_path, monkeypatch):
    hook = "from recarena import *\n@hookimpl\ndef recarena_models():\n    return "
    fake_package("aaa_broken", "raise ImportError('no such luck')")
    fake_package("wrong_type", hook + "['pop']")
    fake_package("misspelt", hook.replace("models", "modles") + "[]")
    fake_package("rival", hook + "[ModelSpec('ease', 'recarena_plugins.baselines.simple:Random')]")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    listing = bench("models")
    assert (listing.status, "sasrec" in listing.out) == (0, True)
    for words in (
        "aaa_broken is broken: ImportError: no such luck",
        "wrong_type is broken",
        "misspelt is broken",
        "recarena and rival",
    ):
        assert words in listing.err
    refused = bench("run", write_suite(tmp_path, models=["ease"]))
    assert (refused.status, "recarena/ease or rival/ease" in refused.err) == (2, True)
    assert bench("run", write_suite(tmp_path, models=["pop", "rival/ease"])).status == 0


def test_listing_models_imports_nothing_heavy():
    code = "import sys; from recarena.cli import app; app(['models'], standalone_mode=False); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": ""},
    )
    assert not {"torch", "pandas", "numpy"} & set(done.stdout.splitlines()[-1].split())


def test_bench_models_shows_parameters_and_the_search_space(cli):
    assert re.search(r"l2 +500.0 +\{low: 20.0", cli("models", "ease").out)


class Sound(Model):
    def fit(self, train, context):
        self.counts = train.item_counts

    def score(self, queries, items):
        return self.counts[items] * 1.0


class Unseeded(Sound):
    def fit(self, train, context):
        self.counts = train.item_counts + np.random.default_rng().random(train.n_items)


class Normalised(Sound):
    def score(self, queries, items):
        return self.counts[items] / (1 + self.counts[items].sum(axis=1, keepdims=True))


class Batchwise(Sound):
    def score(self, queries, items):
        return self.counts[items] * len(queries)


class TwoFaced(Sound):
    def score_all(self, queries):
        return np.tile(2.0 * self.counts, (len(queries), 1))


class NeedsHistory(Sound):
    def score(self, queries, items):
        return self.counts[items] + 0 * np.array([[history[-1]] for history in queries.histories])


class Dunce(Sound):
    def score(self, queries, items):
        return np.zeros(items.shape)


class Misspelt(Sound):
    search = {"size": [1, 2]}


@pytest.mark.parametrize(
    ("model", "check"),
    [
        (Unseeded, "same seed"),
        (Normalised, "on the candidates"),
        (Batchwise, "on the batch"),
        (TwoFaced, "score all"),
        (NeedsHistory, "empty history"),
        (Dunce, "planted"),
        (Misspelt, "search space"),
    ],
)
def test_each_check_catches_its_fault_and_no_other(model, check):
    assert [check in name for name, problem in run_checks(model) if problem] == [True]
    with pytest.raises(AssertionError, match=check):
        check_model(model)


def test_planted_data_is_seeded():
    assert planted().ratings.equals(planted().ratings)
    assert not planted().ratings.equals(planted(seed=1).ratings)
