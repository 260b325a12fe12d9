"""What a board says about a fold's test cases."""

from collections.abc import Iterator

import numpy as np

from recarena.api.cases import Cases
from recarena.api.inputs import Train
from recarena.protocol.protocol import Protocol
from recarena.protocol.splits import Division
from recarena.text import counted, counted_with

_WHICH_TARGETS = {
    "successive": "Each held-out target is a case",
    "last": "Each user's last held-out target is a case",
    "random": "One random held-out target of each user is a case",
}


def has_cold_cases_apart(test: Cases, protocol: Protocol) -> bool:
    """Cases with no history are set apart only where some other case has one."""
    n_cold = int((test.seen.lengths == 0).sum())
    return protocol.task.sets_cold_users_apart and 0 < n_cold < len(test)


def notes_on_cases(
    test: Cases, train: Train, division: Division, protocol: Protocol
) -> Iterator[str]:
    if division.is_step_by_step:
        yield (
            f"{_WHICH_TARGETS[division.targets]}, whose history is all of that user's earlier "
            f"rows (`targets: {division.targets}`). The test has {counted(len(test), 'case')} of "
            f"{counted(len(np.unique(test.users)), 'user')}, and each user counts once."
        )
    if test.allowed is not None:
        yield f"Only the test's own {counted(test.allowed.sum(), 'item')} can be listed."
    elif n_untrained := int((train.item_counts[test.targets.values] == 0).sum()):
        yield (
            f"{counted_with(n_untrained, 'test row', 'has', 'have')} an item with no training "
            "row. Such rows are scored too."
        )
    yield from _on_cold_users(test, division, protocol)
    if protocol.makes_lists:
        yield from _on_short_histories(test)
        yield from _on_repeats(test)


def _on_cold_users(test: Cases, division: Division, protocol: Protocol) -> Iterator[str]:
    n_cold = len(np.unique(test.users[test.seen.lengths == 0]))
    if not n_cold:
        return
    note = f"{counted_with(n_cold, 'test user', 'has', 'have')} no history"
    note += " at their first case." if division.targets == "successive" else "."
    if has_cold_cases_apart(test, protocol):
        note += " Such cases are shown apart, and count in neither validation nor the ranks."
    yield note


def _on_short_histories(test: Cases) -> Iterator[str]:
    shown = np.median(test.queries.histories.lengths)
    revealed = np.median(test.seen.lengths)
    if shown < revealed / 2:
        yield (
            "This split leaves sequential models little history. It ends at a user's first "
            f"target, after {shown:g} of {revealed:g} revealed rows at the median."
        )


def _on_repeats(test: Cases) -> Iterator[str]:
    if n_repeats := int(test.targets.is_in(test.seen).sum()):
        fate = "masked, and counts as a miss" if test.exclude_seen else "ranked like any other"
        yield (
            f"{counted_with(n_repeats, 'test row', 'repeats', 'repeat')} a seen item. "
            f"Such a target is {fate}."
        )
