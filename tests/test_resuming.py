"""A resumed or cached board equals a fresh one, after any change to data, suite or code."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import ROOT, board, random_rows, without_costs, write_suite
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import recarena
from recarena import InputError
from recarena.store.fingerprints.code import CodeReader
from recarena.store.records import read_results
from recarena.store.tables import read_table

PLUGIN = """
import numpy as np
from borrowed_{name} import SPREAD
from recarena import ModelSpec
from recarena import hookimpl
from recarena_plugins.baselines.simple import Popularity

@hookimpl
def recarena_models():
    return [ModelSpec("noisy", "plugin_{name}:Noisy")]

class Noisy(Popularity):
    class Params(Popularity.Params):
        x: float = 1.0

    search = {{"x": {{"low": 0.0, "high": 2.0}}}}

    def fit(self, train, context):
        super().fit(train, context)
        noise = np.random.default_rng(context.seed).normal(size=train.n_items)
        self.counts = self.counts + SPREAD * self.params.x * noise
"""
SUITE_CHANGES = {
    "seeds": [3, 0],
    "tuning": {"trials": 3, "metric": "hr@3"},
    "metrics": ["mrr@7", "ndcg@10"],
    "candidates": ["popular5", "full"],
    "exclude_seen": False,
    "split": "temporal",
    "filters": {"min_rating": 2},
    "refit": True,
    "models": [{"model": "noisy", "params": {"x": 0.5}}],
}
CHANGES = [*SUITE_CHANGES, "a row", "borrowed code", "cut files", "flipped bits"]


def install(folder, name, patch):
    """A plugin that extends a built-in model, and takes a constant from another package."""
    (folder / f"borrowed_{name}").mkdir()
    (folder / f"borrowed_{name}/__init__.py").write_text("SPREAD = 5")
    (folder / f"plugin_{name}.py").write_text(PLUGIN.format(name=name))
    (folder / "noisy-1.dist-info").mkdir()
    (folder / "noisy-1.dist-info/METADATA").write_text("Name: noisy\nVersion: 1\n")
    (folder / "noisy-1.dist-info/entry_points.txt").write_text(f"[recarena]\nnoisy = plugin_{name}")
    patch.syspath_prepend(folder)


def damage(folder, spoil):
    for path in (*folder.glob("store/*.*"), *folder.glob("records/*")):
        path.write_bytes(spoil(path.read_bytes()))


def flip(content, place=None):
    place = len(content) // 2 if place is None else place
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(st.sampled_from(CHANGES), min_size=1, max_size=2, unique=True))
@example(steps=CHANGES)
def test_a_resumed_board_equals_a_fresh_one(steps):
    folder = Path(tempfile.mkdtemp(dir=".")).resolve()
    rows = random_rows()
    suite = {"models": ["noisy"], "tuning": 2}

    def run(out):
        file = write_suite(folder, rows, **suite)
        return without_costs(recarena.run(file, out=folder / out, workers=1, quiet=True))

    with pytest.MonkeyPatch.context() as patch:
        install(folder, folder.name, patch)
        run("resumed")
        for step in steps:
            if step == "a row":
                rows.loc[:20, "time"] = rows.loc[:20, "time"].to_numpy()[::-1]
            elif step == "borrowed code":
                (folder / f"borrowed_{folder.name}/__init__.py").write_text("SPREAD = 500")
            elif step == "cut files":
                damage(folder / "resumed", lambda content: content[: len(content) // 2])
            elif step == "flipped bits":
                damage(folder / "resumed", flip)
            else:
                suite[step] = SUITE_CHANGES[step]
            assert_frame_equal(run("resumed"), run(f"fresh after {step}"))


def test_no_flipped_bit_in_a_record_reads_as_other_data():
    recarena.run(random_rows(n_users=8), models=["pop"], out="out", quiet=True)
    out = Path("out")

    def everything():
        results = read_results(out)
        return results, read_table(out, results.runs[0])

    whole = everything()
    for path in out.glob("records/*"):
        content = path.read_bytes()
        for place in range(0, len(content), 3):
            path.write_bytes(flip(content, place))
            try:
                assert everything() == whole
            except InputError as error:
                assert path.name in str(error)
        path.write_bytes(content)


def test_recommend_names_a_damaged_store_and_a_run_heals_it(cli, tmp_path):
    suite = write_suite(tmp_path, models=["pop"])
    for kind in ("model", "arrays"):
        cli("run", suite, "--out", "out")
        assert cli("recommend", "out", "--model", "pop").status == 0
        for path in tmp_path.glob(f"out/store/*.{kind}"):
            path.write_bytes(path.read_bytes()[:-100])
        assert "missing or damaged" in cli("recommend", "out", "--model", "pop").err


def test_the_cache_keeps_the_last_two_boards_and_no_more(cli, tmp_path, fits):
    def run(x):
        suite = write_suite(tmp_path, models=[{"model": "stepper", "params": {"x": x}}])
        cli("run", suite, "--out", "out")
        return len(list(tmp_path.glob("out/store/*.model")))

    assert [run(x) for x in (0.1, 0.2, 0.3, 0.2)] == [1, 2, 2, 2]
    assert [x for x, _ in fits()] == [0.1, 0.2, 0.3]
    assert len(list(tmp_path.glob("out/records/*.parquet"))) == 1


def test_a_working_folder_of_an_older_version_is_rebuilt_with_a_message(cli, tmp_path):
    suite = write_suite(tmp_path, models=["pop"])
    cli("run", suite, "--out", "out")
    shutil.rmtree("out/store")
    Path("out/store").mkdir()
    Path("out/store/serving.json").write_text("{}")
    Path("out/.recarena").unlink()
    assert "run its suite again" in cli("recommend", "out", "--model", "pop").err
    assert "An older RecArena wrote" in cli("run", suite, "--out", "out").err
    assert board(tmp_path / "out").loc["pop", "status"] == "ok"


SCRIPT = """{padding}
import os
from dataclasses import dataclass
import numpy as np
import recarena
from pydantic import field_validator

@dataclass
class Shape:
    power: float = {power}

def bent(counts):
    return counts ** Shape().power if "a" in {{"a", "b", "c"}} else None

class Mine(recarena.Model):
    class Params(recarena.Model.Params):
        x: float = 1.0

        @field_validator("x")
        @classmethod
        def _positive(cls, x):
            return abs(x)

    def fit(self, train, context):
        with open(os.environ["FIT_LOG"], "a") as log:
            log.write(f"{{Shape().power}} 0\\n")
        self.counts = bent(train.item_counts + 1.0)

    def score(self, queries, items):
        return np.log(self.counts[items])

recarena.run("suite.yaml", models=[Mine], out="out", quiet=True)
"""


def test_a_class_in_a_script_resumes_until_the_code_that_it_uses_changes(tmp_path, fits):
    write_suite(tmp_path, models=["pop"])
    for power, padding, expected in ((1, "", [(1, 0)]), (1, "\n# moved", []), (2, "", [(2, 0)])):
        Path("script.py").write_text(SCRIPT.format(power=power, padding=padding))
        done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
        assert done.stderr == ""
        assert fits() == expected


def test_the_fingerprint_follows_a_library_under_another_name_and_its_edits(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("import boosted")
    (tmp_path / "boosted").mkdir()
    (source := tmp_path / "boosted/trees.py").write_text("")
    (tmp_path / "boosted/__init__.py").write_text("")
    (info := tmp_path / "boosted_cpu-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: boosted-cpu\nVersion: 1\n")
    (info / "RECORD").write_text(f"boosted/trees.py,sha256=x,0\n{info.name}/RECORD,,\n")
    monkeypatch.syspath_prepend(tmp_path)
    first = CodeReader().read("mine:Model")
    assert first.versions["boosted-cpu"] == "1"

    (info / "METADATA").write_text("Name: boosted-cpu\nVersion: 2\n")
    upgraded = CodeReader().read("mine:Model")
    source.write_text("DEPTH = 3")
    os.utime(source, (2**31, 2**31))
    edited = CodeReader().read("mine:Model")
    assert len({first.fingerprint, upgraded.fingerprint, edited.fingerprint}) == 3


def test_a_plugin_that_extends_a_built_in_depends_on_that_built_ins_source(tmp_path, monkeypatch):
    install(tmp_path, "extending", monkeypatch)
    sources = CodeReader().read("plugin_extending:Noisy").modified
    assert ROOT / "plugins/recarena_plugins/baselines/simple.py" in sources
