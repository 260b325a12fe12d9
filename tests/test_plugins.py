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


def make_visible(folder, monkeypatch):
    """To the processes that this test starts."""
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)


def install(package, monkeypatch):
    """With pip, into a folder that only this test's processes see."""
    target = Path("site").resolve()
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", *offline]
    subprocess.run([*pip, "--target", target, package], check=True)
    make_visible(target, monkeypatch)


def fake_package(name, source):
    info = Path(f"{name}-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[recarena]\nplugin = {name}\n")
    Path(f"{name}.py").write_text(source)


def test_a_new_plugin_installs_passes_its_test_and_beats_popularity(cli, tmp_path, monkeypatch):
    assert cli("plugin", "new", "my-model").status == 0
    assert "exists already" in cli("plugin", "new", "my-model").err
    install(tmp_path / "my-model", monkeypatch)
    assert re.search(r"my-model +ranking +my-model", bench("models").out)
    assert subprocess.run([sys.executable, "-m", "pytest", "-q", "my-model"]).returncode == 0
    options = ["--only", "pop,my-model", "--trials", 0, "--workers", 1]
    assert bench("run", "my-model/suite.yaml", *options).status == 0
    scores = board(tmp_path / "results/my-model").query("candidates == 'full'")["ndcg@10"]
    assert scores["my-model"] > 1.5 * scores["pop"]


@pytest.mark.parametrize("name", ["../up", "My Model", "pop", "json", "numpy", "class"])
def test_a_name_that_cannot_be_a_plugins_is_refused(cli, tmp_path, name):
    assert cli("plugin", "new", name).status == 2
    assert list(tmp_path.iterdir()) == []


def test_the_example_package_installs_and_passes_the_checks(monkeypatch):
    install(ROOT / "examples/recarena-example", monkeypatch)
    result = bench("plugin", "check", "mean_pool")
    assert result.status == 0
    assert result.out.count("ok  ") == 9


def test_broken_and_clashing_plugins_are_named_and_the_others_work(cli, tmp_path, monkeypatch):
    hook = (
        "from recarena import ModelSpec, hookimpl\n@hookimpl\ndef recarena_models():\n    return "
    )
    fake_package("aaa_broken", "raise ImportError('no such luck')")
    fake_package("wrong_type", hook + "['pop']")
    fake_package("misspelt", hook.replace("models", "modles") + "[]")
    fake_package("rival", hook + "[ModelSpec('ease', 'recarena_plugins.baselines.simple:Random')]")
    monkeypatch.syspath_prepend(tmp_path)

    listing = cli("models")
    assert listing.status == 0
    assert "sasrec" in listing.out
    assert "aaa_broken is broken: ImportError: no such luck" in listing.err
    assert "wrong_type is broken" in listing.err
    assert "misspelt is broken" in listing.err
    assert "recarena and rival" in listing.err

    refused = cli("run", write_suite(tmp_path, models=["ease"]))
    assert refused.status == 2
    assert "recarena/ease or rival/ease" in refused.err
    suite = write_suite(tmp_path, models=["pop", "rival/ease"])
    assert cli("run", suite, "--workers", 1).status == 0


@pytest.mark.parametrize("command", ["--help", "models", "metrics", "splits", "samplers"])
def test_listing_imports_nothing_heavy(command):
    code = (
        "import sys; from recarena.cli import app; "
        f"app([{command!r}], standalone_mode=False); print(*sys.modules)"
    )
    # The doubles are left out, since their hooks share a file with their models.
    paths = [path for path in os.environ["PYTHONPATH"].split(os.pathsep) if "doubles" not in path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
    output = subprocess.check_output([sys.executable, "-c", code], text=True, env=environment)
    imported = set(output.splitlines()[-1].split())
    assert not imported & {"torch", "pandas", "numpy"}


@pytest.mark.parametrize(
    ("command", "pattern"),
    [
        ("models", r"\nkmeans +recarena +Draws"),
        ("models ease", r"\nl2 +500.0 +\{low: 20.0"),
        ("models kmeans", r"\nshortlist +20"),
        ("metrics", r"(?s)ranking metric.*\nndcg +recarena.*rating metric.*\nrmse +recarena"),
        ("metrics NDCG@5", r"\nk +10"),
        ("metrics precision", r"(?s)ranking metric.*\nk +10.*rating metric.*no parameters"),
        ("splits", r"\nusers +cold_start +recarena"),
        ("splits kfold", r"\nfolds +5"),
        ("samplers", r"\npopular +recarena"),
        ("samplers uniform", r"\nsize +100"),
    ],
)
def test_what_is_installed_is_listed_and_a_name_shows_its_parameters(cli, command, pattern):
    result = cli(*command.split())
    assert result.status == 0
    assert re.search(pattern, result.out)


def test_showing_a_plugin_that_cannot_be_imported_says_why(cli):
    result = cli("models", "unimportable")
    assert result.status == 1
    assert "cannot be imported: ModuleNotFoundError" in result.err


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
    [failed] = [name for name, problem in run_checks(model) if problem]
    assert check in failed
    with pytest.raises(AssertionError, match=check):
        check_model(model)


def test_an_assert_with_no_message_in_a_model_fails_the_checks():
    class Asserting(Sound):
        def fit(self, train, context):
            raise AssertionError

    with pytest.raises(AssertionError, match="right shape: AssertionError"):
        check_model(Asserting)


def test_planted_data_is_seeded():
    assert planted().ratings.equals(planted().ratings)
    assert not planted().ratings.equals(planted(seed=1).ratings)
