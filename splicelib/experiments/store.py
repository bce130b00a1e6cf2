"""The store: one small JSON file for each experiment, found again by its settings and its data."""

import hashlib
import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from splicelib import InputError
from splicelib.experiments import records, staleness
from splicelib.experiments.records import Record, Results
from splicelib.experiments.settings import Settings
from splicelib.runtime import files


class Finished(NamedTuple):
    """What an experiment hands to the store."""

    results: Results
    device: str = "CPU"
    weights: str | None = None
    seconds: float | None = None  # if it knows better than the clock, as a resumed run does


def key(settings: Settings | Mapping[str, object], data: str) -> str:
    """Name a run's files. The words are for people; the hash of settings and data identifies it."""
    named = settings.stored() if isinstance(settings, Settings) else settings
    digest = hashlib.sha256(json.dumps([named, data], sort_keys=True).encode()).hexdigest()
    words = [str(named[k]) for k in ("experiment", "dataset", "method") if k in named]
    return "-".join([*words, digest[:12]])


def read_folder(folder: Path) -> dict[str, Record]:
    """Return a folder's records by key, the most recent last. File names play no part."""
    found = sorted(map(records.read, sorted(folder.glob("[!.]*.json"))), key=lambda r: r.finished)
    return {key(record.settings, record.data): record for record in found}


@dataclass
class Store:
    """The records under ``out``, laid over the committed ones. New ones go under ``out``."""

    out: Path | None = None
    committed: bool = True
    digests: dict[str, str] = field(default_factory=dict)  # of the datasets at hand

    def everything(self) -> dict[str, Record]:
        found = read_folder(files.RECORDS) if self.committed else {}
        new = read_folder(self.out / "records") if self.out else {}
        return {name: record for name, record in found.items() if name not in new} | new

    def select[Kind: Record](self, kind: type[Kind]) -> list[Kind]:
        """Return the records of a kind, on one copy of each dataset: that at hand or the latest."""
        found = list(self.everything().values())
        data = {record.settings.dataset: record.data for record in found} | self.digests
        chosen = [r for r in found if isinstance(r, kind) and r.data == data[r.settings.dataset]]
        return sorted(chosen, key=lambda record: repr(record.settings))

    def path(self, folder: str, settings: Settings, suffix: str = ".safetensors") -> Path:
        """Return the place of a run's record, weights or checkpoint."""
        assert self.out is not None
        return self.out / folder / (key(settings, self.digests[settings.dataset]) + suffix)

    def _model_file(self, record: Record) -> Path | None:
        folders = [files.WEIGHTS] + ([self.out / "weights"] if self.out else [])
        paths = (path for folder in folders for path in sorted(folder.glob("*.safetensors")))
        return next((path for path in paths if files.digest(path) == record.weights), None)

    def weights_behind(self, record: Record) -> Path:
        """Return the model file that a record scored."""
        if path := self._model_file(record):
            return path
        raise InputError(
            f"the weights {record.weights} are gone; delete their record and run again"
        )

    def obtain(
        self, settings: Settings, compute: Callable[[], Finished], with_weights: bool = False
    ) -> Record:
        """Return the record, computing it if it is missing or stale. A second process waits.

        ``with_weights``, it is also computed if its model file is gone: not every one is committed.
        The run's checkpoints go once the record is safe.
        """
        path, lock = self.path("records", settings, ".json"), self.path("locks", settings, ".lock")
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            record = self.everything().get(path.stem)
            gone = with_weights and record and not self._model_file(record)
            if record and not gone and not staleness.changed(record):
                return record
            start = time.perf_counter()
            done = compute()
            record = records.KINDS[settings.experiment](
                settings=settings,
                data=self.digests[settings.dataset],
                finished=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
                versions={n: version(n) for n in ("numpy", "pillow", "scikit-learn", "torch")},
                device=done.device,
                seconds=done.seconds or time.perf_counter() - start,
                weights=done.weights,
                fingerprint=staleness.fingerprint(settings),
                results=done.results,
            )
            if path.exists():  # a stale one, which is set aside and not lost
                path.replace(path.with_suffix(f".{files.digest(path)}.stale"))
            files.write(path, records.encode(record))
            for checkpoint in self.path("checkpoints", settings).parent.glob(f"{path.stem}.*"):
                checkpoint.unlink()
            return records.read(path)
