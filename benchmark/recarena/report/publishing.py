"""`bench report`: boards rebuilt or merged from their records."""

from collections.abc import Callable, Sequence
from pathlib import Path

from recarena.errors import InputError
from recarena.report.board import Board
from recarena.report.merging import merge
from recarena.report.writing import write_board
from recarena.store.folder import Marker, ResultsFolder, claim
from recarena.store.records import Results


def publish(sources: Sequence[Path], out: Path, warn: Callable[[str], None]) -> Board:
    """Write the board of one folder's records, or of several merged, into `out`."""
    results, tables = merge(sources)
    is_source = out.resolve() in [source.resolve() for source in sources]
    with claim(out) as folder:
        if not is_source:
            _refuse_to_lose_rows(folder, results)
        if not is_source or len(sources) > 1:  # no suite's run could rebuild this board
            folder.write_marker(Marker(written_by="RecArena"))
        folder.write_records(results, tables)
        board = Board.of(results, out)
        write_board(board, out, warn)
    return board


def _refuse_to_lose_rows(folder: ResultsFolder, new: Results) -> None:
    """A published board may be replaced by a later board of its suite, with all of its rows."""
    former = folder.results
    if former is None:
        return
    labels = {entry.label for entry in new.entries}
    lost = [entry.label for entry in former.entries if entry.label not in labels]
    if not folder.is_published:
        problem = "is the working folder of a run"
    elif (former.name, former.protocol.dataset) != (new.name, new.protocol.dataset):
        problem = f"holds another board, {former.name} on {former.protocol.dataset}"
    elif lost:
        problem = f"holds rows that the new board lacks: {', '.join(lost)}"
    else:
        return
    raise InputError(
        f"{folder.path} {problem}. Name it among the folders to merge, choose another --out, "
        "or delete it"
    )
