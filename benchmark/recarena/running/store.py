"""The working files of a run, each under the fingerprint of all that it depends on."""

from collections.abc import Container, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any, TypeVar

import joblib
import numpy as np
from pydantic import BaseModel, ValidationError

from recarena import files
from recarena.api.arrays import read_only
from recarena.records import Fit, users_path
from recarena.running.jobs import Job, Outcome

Record = TypeVar("Record", bound=BaseModel)


class _Stored(BaseModel):
    fit: Fit
    params: dict[str, Any]


class Store:
    def __init__(self, out: Path) -> None:
        self.out, self.folder = out, out / "store"

    def path(self, key: str, suffix: str) -> Path:
        return self.folder / f"{key}.{suffix}"

    def read(self, key: str, kind: type[Record]) -> Record | None:
        try:
            return kind.model_validate_json(self.path(key, "json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def write(self, key: str, record: BaseModel) -> None:
        files.write(self.path(key, "json"), record.model_dump_json())

    def outcome(self, job: Job) -> Outcome | None:
        stored = self.read(job.key, _Stored)
        if stored is None or (job.is_final and not users_path(self.out, job.key).is_file()):
            return None
        return Outcome(stored.fit, stored.params)

    def keep(self, job: Job, outcome: Outcome) -> None:
        """A failure is not kept, so the next run tries again. The JSON goes last, and marks the job done."""
        if not outcome.fit.is_usable:
            return
        for path, content in (
            (users_path(self.out, job.key), outcome.users),
            (self.path(job.key, "pickle"), outcome.model),
        ):
            if content is not None:
                files.write(path, content)
        self.write(job.key, _Stored(fit=outcome.fit, params=outcome.params))

    def model(self, key: str) -> bytes | None:
        path = self.path(key, "pickle")
        return path.read_bytes() if path.is_file() else None

    def drop_model(self, key: str) -> None:
        self.path(key, "pickle").unlink(missing_ok=True)

    def share(self, values: Mapping[str, object]) -> None:
        """Write arrays for workers to map into memory."""
        for key, value in values.items():
            if not self.path(key, "joblib").is_file():
                with files.replacing(self.path(key, "joblib")) as scratch:
                    joblib.dump(value, scratch)

    def drop_shared(self, but: Container[str]) -> None:
        for path in self.folder.glob("*.joblib"):
            if path.stem not in but:
                path.unlink()

    def shared(self, key: str) -> Any:
        return _as_plain_arrays(joblib.load(self.path(key, "joblib"), mmap_mode="r"))


def _as_plain_arrays(value: Any) -> Any:
    """View mapped arrays as plain ones, in place: slices of np.memmap are slow."""
    if isinstance(value, np.ndarray):
        return read_only(np.asarray(value))
    members = value if isinstance(value, dict) else vars(value) if is_dataclass(value) else {}
    for name, member in members.items():
        members[name] = _as_plain_arrays(member)
    return value
