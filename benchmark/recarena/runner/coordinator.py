"""Running a suite from end to end."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from recarena.errors import InputError
from recarena.execution.jobs import Outcome
from recarena.execution.pool import Pool
from recarena.execution.scheduling import Assignment, run_studies
from recarena.execution.study import Study
from recarena.execution.workers import Worker
from recarena.protocol.experiment import Arena
from recarena.registry import Registry
from recarena.report.board import Board
from recarena.runner import succession
from recarena.runner.display import Display
from recarena.runner.recording import Recorder
from recarena.store.cache import Cache
from recarena.store.folder import LOG, ResultsFolder, claim
from recarena.store.records import Results
from recarena.suite import plan
from recarena.suite.file import SuiteFile
from recarena.suite.inspection import Inspection
from recarena.suite.plan import PlannedModel
from recarena.suite.request import Request
from recarena.text import counted


def run_suite(file: SuiteFile, request: Request) -> tuple[Board, Path]:
    """Run or resume a suite. Returns its board, and the folder that holds it."""
    run = _Run(file, request)
    with ExitStack() as stack:
        pool = Pool(run.suite, request, sum(m.is_chosen for m in run.planned), run.cache)
        folder = stack.enter_context(claim(run.out))
        succession.refuse_published(folder)
        display = stack.enter_context(Display(run.out / LOG, request.quiet))
        stack.enter_context(closing(pool))
        return run.finish(folder, pool, display), run.out


class _Run:
    """A request, checked as far as is possible without the data or the models' code."""

    def __init__(self, file: SuiteFile, request: Request) -> None:
        self.file = file
        self.request = request
        self.registry = Registry()
        listed = request.suite(file)
        self.out = request.folder(listed)
        self.cache = Cache(self.out)
        self.kept = succession.earlier_additions(self.out, listed, self.registry)
        self.suite = request.suite(file, self.kept)
        self.planned = plan.planned_models(self.suite, file, self.registry, request.only, self.kept)
        self.reported = plan.reported_figures(self.suite, file, self.planned)

    def finish(self, folder: ResultsFolder, pool: Pool, display: Display) -> Board:
        for problem in self.registry.problems:
            display.warn(problem)
        pool.connect()
        inspected = pool.threads.submit(self._inspect, pool.workers[0])  # while the data loads
        arena = Arena.of(self.suite, self.registry)
        chosen = [planned for planned in self.planned if planned.is_chosen]
        plan.check_needs(self.suite, self.file, chosen, arena.dataset)
        models = self._studies(inspected.result(), arena)
        studies = [study for folds in models for study in folds]

        heading = self._take_over(folder, arena, [folds[0].planned for folds in models], display)
        pool.share(arena.shared())
        _announce(display, arena, models, len(pool.runners))
        recorder = Recorder(folder, self.cache, arena, heading, models, display.warn)

        def on_tick(running: list[Assignment]) -> None:
            recorder.write_progress()  # at the first tick, this takes stale rows off the board
            display.show(studies, running)

        with ThreadPoolExecutor(1) as background:
            if not all(study.is_done for study in studies):
                background.submit(import_module, "recarena.report.plots")  # slow, and needed last
            run_studies(studies, pool.runners, pool.threads, display.finished, on_tick)
        board = recorder.write_all()

        self.cache.collect(keep=arena.shared(), kind="arrays")
        if not self.request.is_partial:
            keys = {*arena.shared(), *(key for study in studies for key in study.keys)}
            succession.collect_superseded(folder, self.cache, keys)
        return board

    def _inspect(self, worker: Worker) -> list[PlannedModel]:
        """The models that were chosen or are known from before, with their parameters checked."""
        inspected = []
        for planned in self.planned:
            inspection = self.cache.read_meta(planned.inspection_key, Inspection)
            if inspection is None and planned.is_chosen:
                inspection = self._inspect_in(worker, planned)
            if inspection is not None:
                planned.inspection = inspection
                inspected.append(planned)
        return inspected

    def _inspect_in(self, worker: Worker, planned: PlannedModel) -> Inspection:
        inspect = planned.inspector()
        result = worker.call(lambda _: inspect(), planned.model.target)
        if isinstance(result, Outcome):
            planned.failure = result.fit
            return Inspection()
        if result.mistake:
            place, problem = result.mistake
            raise self.file.error((*planned.place, *place), problem)
        if planned.is_current():
            self.cache.write_meta(planned.inspection_key, result)
        return result

    def _studies(self, inspected: Sequence[PlannedModel], arena: Arena) -> list[list[Study]]:
        """For each model that will be on the board, its study on each fold."""
        models = []
        for planned in inspected:
            try:
                folds = [
                    Study(planned, arena, fold, self.cache, self.request.device)
                    for fold in range(len(arena.folds))
                ]
            except InputError as error:
                raise self.file.error((*planned.place, "search"), str(error)) from None
            if planned.is_chosen or all(study.is_done for study in folds):
                models.append(folds)
        return models

    def _take_over(
        self, folder: ResultsFolder, arena: Arena, models: list[PlannedModel], display: Display
    ) -> Results:
        """Make sure that the folder's board may be replaced. Returns the new one's heading."""
        added = [*self.kept, *self.request.add]
        shown = [planned.label for planned in models]
        reproducing = replace(
            self.request,
            add=added,
            only=shown if len(shown) < len(self.planned) else (),
        )
        heading = Results(
            name=self.suite.name,
            description=self.suite.description,
            commands=[reproducing.command(self.file.path)],
            protocol=arena.protocol,
            entries=[],
            reported=self.reported,
        )
        origin = succession.origin_of(self.file)
        successor = succession.Successor(origin, heading, models, bool(self.request.only))
        if dropped := successor.dropped_rows(folder):
            display.say(f"No longer in the suite, or out of date: {', '.join(dropped)}.")
        if folder.results and folder.marker is None:
            display.say(
                f"An older RecArena wrote {self.cache.folder}, so its jobs run again. "
                "Its .json, .pickle and .joblib files are no longer read."
            )
        folder.write_marker(successor.marker(folder, added))
        return heading


def _announce(display: Display, arena: Arena, models: list[list[Study]], n_workers: int) -> None:
    sizes = ", ".join(
        counted(arena.protocol.sizes[f"{noun}s"], noun) for noun in ("user", "item", "row")
    )
    line = f"{arena.suite.name}: {arena.dataset.name} ({sizes}), "
    line += f"{counted(len(models), 'model')}, {counted(n_workers, 'worker')}"
    if n_stored := sum(len(study.outcomes) for folds in models for study in folds):
        line += f"; {counted(n_stored, 'finished job')} reused"
    display.say(line)
    for planned in (folds[0].planned for folds in models):
        if planned.failure:
            display.say(f"{planned.label}: {planned.failure.status}: {planned.failure.reason}")
