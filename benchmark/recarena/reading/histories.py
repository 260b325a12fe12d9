"""Lines that hold a history beside their item, as rows of one item each."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from recarena.data.dataset import TRAIN
from recarena.errors import InputError
from recarena.reading.interactions import Interactions

Items = tuple[str, ...]


@dataclass
class _Sequence:
    user: str
    items: list[str] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)  # the line that gave each item

    def extend(self, items: Items, line: int) -> None:
        self.items += items
        self.lines += [line] * len(items)


@dataclass
class _Names:
    """Gives each sequence an id of its own: its user's at first, and then `ann#2` and so on."""

    reserved: set[str]
    uses: Counter[str] = field(default_factory=Counter)
    owners: dict[str, str] = field(default_factory=dict)

    def next_of(self, user: str) -> str:
        self.uses[user] += 1
        if self.uses[user] == 1:
            return user
        name = f"{user}#{self.uses[user]}"
        if name in self.reserved:
            return self.next_of(user)
        self.owners[name] = user
        return name


def with_histories_as_rows(files: list[Interactions]) -> tuple[list[Interactions], dict[str, str]]:
    """The files with no history column, and the user behind each id that was made up."""
    if not any("history" in file.rows for file in files):
        return files, {}
    if _only_restate_rows(files):
        return [_leaving_out(file, "history") for file in files], {}
    # A history has no times, so only row order can place its items.
    files = [_leaving_out(_by_time(file), "time") for file in files]
    training = [file for file in files if file.part == TRAIN]
    _refuse_scattered_prefixes(training)
    names = _Names(set().union(*map(_users, files)))
    # Training sequences have the first claim to an id, then plain rows, and last the cases.
    done = {file: _expanded(file, names) for file in training if "history" in file.rows}
    for file in files:
        if "history" not in file.rows:
            names.uses.update(_users(file) - names.uses.keys())
            done[file] = file
    return [done.get(file) or _expanded(file, names) for file in files], names.owners


def _users(file: Interactions) -> set[str]:
    return set(file.rows["user"].cat.categories.tolist())


def _refuse_scattered_prefixes(training: list[Interactions]) -> None:
    """Prefixes are merged within a file, so those in another would be counted again."""
    if not any("history" in file.rows for file in training):
        return
    earlier: set[str] = set()
    for file in training:
        users = _users(file)
        if shared := earlier & users:
            raise InputError(
                f"{file.source} and an earlier training file both have lines of {min(shared)!r}; "
                "with a history column, put all of a user's training lines in one file"
            )
        earlier |= users


def _by_time(file: Interactions) -> Interactions:
    if "time" not in file.rows:
        return file
    return replace(file, rows=file.rows.sort_values("time", kind="stable"))


def _leaving_out(file: Interactions, role: str) -> Interactions:
    if role not in file.roles:
        return file
    roles = {other: column for other, column in file.roles.items() if other != role}
    unused = [*file.unused, file.roles[role]]
    return replace(file, rows=file.rows.drop(columns=role), roles=roles, unused=unused)


def _only_restate_rows(files: list[Interactions]) -> bool:
    """Whether each history is just its user's latest rows, which the files hold anyway."""
    earlier: defaultdict[str, list[str]] = defaultdict(list)
    for file in files:
        rows = _by_time(file).rows
        histories = rows["history"] if "history" in rows else [None] * len(rows)
        users = rows["user"].to_numpy(object)
        items = rows["item"].to_numpy(object)
        for user, item, history in zip(users, items, histories, strict=True):
            seen = earlier[user]
            if history is not None and not _ends_with(seen, history):
                return False
            seen.append(item)
    return True


def _ends_with(items: list[str], history: Items) -> bool:
    return tuple(items[-len(history) :]) == history if history else not items


def _expanded(file: Interactions, names: _Names) -> Interactions:
    rows = file.rows
    users = rows["user"].tolist()
    lines = [(*history, item) for history, item in zip(rows["history"], rows["item"], strict=True)]
    if file.part == TRAIN:
        sequences = _merged(users, lines)
    else:
        sequences = [
            _Sequence(users[n], list(items), [n] * len(items)) for n, items in enumerate(lines)
        ]
    lengths = [len(sequence.items) for sequence in sequences]
    origins = np.array([line for sequence in sequences for line in sequence.lines])
    ids = np.array([names.next_of(sequence.user) for sequence in sequences], object)
    items = [item for sequence in sequences for item in sequence.items]

    expanded = rows.drop(columns="history").iloc[origins].reset_index(drop=True)
    expanded["user"] = pd.Series(np.repeat(ids, lengths), dtype="str").astype("category")
    expanded["item"] = pd.Series(items, dtype="str").astype("category")
    if file.part != TRAIN:
        expanded["is_target"] = np.append(np.diff(origins) != 0, True)
    n_within = len(rows) - len(np.unique(origins))
    dropped = file.dropped + Counter({"within another line's history": n_within})
    return replace(file, rows=expanded, dropped=dropped)


def _merged(users: list[str], lines: list[Items]) -> list[_Sequence]:
    """Training lines are often every prefix of a session, whose items must count only once."""
    of_user: dict[str, list[_Sequence]] = {user: [] for user in users}
    for number in sorted(range(len(lines)), key=lambda number: len(lines[number])):
        items = lines[number]
        sequences = of_user[users[number]]
        for sequence in reversed(sequences):
            n_shared = min(len(items), len(sequence.items))
            if tuple(sequence.items[:n_shared]) == items[:n_shared]:
                sequence.extend(items[n_shared:], number)
                break
            if _ends_with(sequence.items, items[:-1]):  # a long history, cut to its last items
                sequence.extend(items[-1:], number)
                break
        else:
            sequences.append(_Sequence(users[number], list(items), [number] * len(items)))
    return [sequence for sequences in of_user.values() for sequence in sequences]
