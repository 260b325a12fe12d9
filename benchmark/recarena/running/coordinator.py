"""Running a suite from end to end."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from recarena.api.inputs import Context
from recarena.errors import InputError
from recarena.files import locked
from recarena.records import Results, write_results
from recarena.registry import Registry
from recarena.report.board import Board
from recarena.report.writing import write_board, write_tables
from recarena.running import machine, plan
from recarena.running.arena import Arena
from recarena.running.inspection import Inspection
from recarena.running.jobs import Outcome
from recarena.running.progress import Progress
from recarena.running.scheduling import Assignment, Runner, run_studies
from recarena.running.serving import SERVING, Serving
from recarena.running.store import Store
from recarena.running.study import Study, entry_of
from recarena.running.suite import Suite
from recarena.running.suite_file import SuiteFile
from recarena.running.workers import Worker
from recarena.text import counted

if TYPE_CHECKING:
    from recarena.running.cluster import Cluster

_BYTES_FOR_A_WORKER = 2 * 2**30


@dataclass(frozen=True)
class Options:
    out: Path
    command: str  # that reproduces the run
    only: Sequence[str] = ()
    workers: int | None = None
    device: str = "cpu"
    quiet: bool = False
    scheduler: str | None = None


def run_suite(suite: Suite, file: SuiteFile, options: Options) -> Board:
    registry, store = Registry(), Store(options.out)
    everyone = plan.contestants(suite, file, registry, options.only)
    reported = plan.reported_figures(suite, file, everyone)
    chosen = [contestant for contestant in everyone if contestant.is_chosen]
    workers = _workers(suite, len(chosen), options, store)
    with ExitStack() as stack:
        stack.enter_context(locked(options.out))
        progress = stack.enter_context(Progress(options.out / "run.log", options.quiet))
        background = stack.enter_context(ThreadPoolExecutor(1))
        for worker in workers:
            stack.enter_context(closing(worker))
        cluster = stack.enter_context(closing(_cluster(options))) if options.scheduler else None
        runners: Sequence[Runner] = cluster.slots if cluster else workers
        for problem in registry.problems:
            progress.say(f"warning: {problem}")

        inspected = background.submit(
            _inspect, everyone, workers[0], store, file
        )  # while the data loads
        arena = Arena.of(suite, registry)
        plan.check_needs(suite, file, chosen, arena.dataset)
        entries = [
            _studies(contestant, arena, store, options.device, file)
            for contestant in inspected.result()
        ]
        entries = [
            folds
            for folds in entries
            if folds[0].contestant.is_chosen or all(s.is_done for s in folds)
        ]
        studies = [study for folds in entries for study in folds]
        store.share(arena.shared())
        if cluster:
            cluster.stages = arena.shared()
        _announce(progress, arena, entries, len(runners))

        def record() -> Board:
            finished = [folds for folds in entries if all(study.is_done for study in folds)]
            results = Results(
                name=suite.name,
                description=suite.description,
                commands=[options.command],
                protocol=arena.protocol,
                entries=[entry_of(folds) for folds in finished],
                reported=reported,
            )
            write_results(options.out, results)
            store.write(SERVING, Serving.of(arena, [folds[0] for folds in finished]))
            return Board.of(results, options.out)

        def on_finish(done: Assignment, outcome: Outcome) -> None:
            progress.finished(done, outcome)
            if done.study.is_done and not all(study.is_done for study in studies):
                write_tables(record(), options.out)

        if not all(study.is_done for study in studies):
            write_tables(record(), options.out)  # so that no stale row stands while the run goes on
            background.submit(
                import_module, "recarena.report.plots"
            )  # ready for the last job's end
        run_studies(studies, runners, on_finish, lambda running: progress.show(studies, running))
        write_board(board := record(), options.out)
        store.drop_shared(but=arena.shared())
        return board


def _workers(suite: Suite, n_models: int, options: Options, store: Store) -> list[Worker]:
    """A worker for each core; where there are fewer jobs at a time than cores, each gets more threads."""
    devices = options.device.split(",")
    if not all(re.fullmatch(r"cpu|mps|cuda(:\d+)?", device) for device in devices):
        raise InputError(
            f"unknown device {options.device!r}; give cpu, cuda, or a list such as cuda:0,cuda:1"
        )
    if devices == ["cuda"]:
        devices = [f"cuda:{number}" for number in range(machine.gpus())] or devices
    n_folds = suite.split.folds if suite.split.method == "kfold" else 1
    at_a_time = (
        n_models
        * n_folds
        * max(len(suite.seeds), suite.tuning.parallel * (suite.tuning.trials != 0))
    )
    count = min(
        options.workers or min(machine.cores(), max(1, machine.memory() // _BYTES_FOR_A_WORKER)),
        at_a_time,
    )
    threads, memory = max(1, machine.cores() // count), machine.memory() / count
    return [
        Worker(Context(device=devices[n % len(devices)], threads=threads, memory=memory), store, n)
        for n in range(count)
    ]


def _cluster(options: Options) -> "Cluster":
    if options.workers or "," in options.device:
        raise InputError("with --scheduler, Dask's own options set the workers and their devices")
    try:
        from recarena.running.cluster import Cluster
    except ImportError:
        raise InputError(
            "--scheduler needs the extra `cluster`: pip install 'recarena[cluster]'"
        ) from None
    return Cluster(options.scheduler or "", options.device)


def _inspect(
    everyone: Sequence[plan.Contestant], worker: Worker, store: Store, file: SuiteFile
) -> list[plan.Contestant]:
    """Those that were chosen or are known from an earlier run, with their parameters checked."""
    inspected = []
    for contestant in everyone:
        result = store.read(contestant.inspection_key, Inspection)
        if result is None and contestant.is_chosen:
            result = worker.call(contestant.inspector(), contestant.model.target)
            if isinstance(result, Outcome):
                contestant.failure, result = result.fit, Inspection()
            elif result.mistake:
                raise file.error((*contestant.place, *result.mistake[0]), result.mistake[1])
            else:
                store.write(contestant.inspection_key, result)
        if result is not None:
            contestant.inspection = result
            inspected.append(contestant)
    return inspected


def _studies(
    contestant: plan.Contestant, arena: Arena, store: Store, device: str, file: SuiteFile
) -> list[Study]:
    try:
        return [
            Study(contestant, fold, stages, arena.suite, store, device)
            for fold, stages in enumerate(arena.stages)
        ]
    except InputError as error:
        raise file.error((*contestant.place, "search"), str(error)) from None


def _announce(progress: Progress, arena: Arena, entries: list[list[Study]], n_workers: int) -> None:
    sizes = ", ".join(
        f"{arena.protocol.sizes[name]:,} {name}" for name in ("users", "items", "rows")
    )
    stored = sum(len(study.outcomes) for folds in entries for study in folds)
    progress.say(
        f"{arena.suite.name}: {arena.dataset.name} ({sizes}), {counted(len(entries), 'model')}, "
        f"{counted(n_workers, 'worker')}"
        + (f"; {counted(stored, 'finished job')} reused" if stored else "")
    )
    for folds in entries:
        if failure := folds[0].contestant.failure:
            progress.say(f"{folds[0].contestant.label}: {failure.status}: {failure.reason}")
