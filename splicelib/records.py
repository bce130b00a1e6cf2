"""Records: one small JSON file for each experiment, found again by its settings and its data."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from splicelib import InputError, files

FORMAT = 1
Settings = dict[str, Any]  # always holds "experiment" and "dataset"
Record = dict[str, Any]


def key(settings: Settings, data: str) -> str:
    """Name a run's files. The words are for people; the hash of settings and data identifies it."""
    fingerprint = hashlib.sha256(json.dumps([settings, data], sort_keys=True).encode()).hexdigest()
    words = [settings[k] for k in ("experiment", "dataset", "method") if k in settings]
    return "-".join([*words, fingerprint[:12]])


def read(path: Path) -> Record:
    try:
        record = json.loads(path.read_bytes())
        newer = record["format"] > FORMAT
        if not newer:
            key(record["settings"], record["data"]), record["results"]
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path}: not a whole record; delete it and it will be run again"
        ) from None
    if newer:
        raise InputError(f"{path}: format {record['format']} needs a newer splicelib")
    return record


def read_folder(folder: Path) -> dict[str, Record]:
    """Return a folder's records by key, the most recent last. File names play no part."""
    found = sorted(map(read, sorted(folder.glob("[!.]*.json"))), key=lambda r: r["finished"])
    return {key(record["settings"], record["data"]): record for record in found}


def _plain(value: Any) -> Any:
    """Turn arrays into lists and round to 6 digits, so that a record stays small and readable."""
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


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

    def select(self, dataset: str, **settings: Any) -> list[Record]:
        """Return the matching records, all of one copy of the data: that at hand, or the latest."""
        found = [r for r in self.everything().values() if r["settings"]["dataset"] == dataset]
        data = self.digests.get(dataset) or (found and found[-1]["data"])
        found = [
            r for r in found if r["data"] == data and settings.items() <= r["settings"].items()
        ]
        return sorted(found, key=lambda record: json.dumps(record["settings"], sort_keys=True))

    def path(self, folder: str, settings: Settings, suffix: str) -> Path:
        """Return the place of a run's record, weights or checkpoint."""
        assert self.out is not None
        return self.out / folder / (key(settings, self.digests[settings["dataset"]]) + suffix)

    def obtain(self, settings: Settings, compute: Callable[[], dict[str, Any]]) -> Record:
        """Return the record, computing it if it is missing. A second process waits for the first.

        ``compute`` returns the results, and under "about" what it adds to the record's header.
        The run's checkpoint goes once the record is safe.
        """
        path, lock = self.path("records", settings, ".json"), self.path("locks", settings, ".lock")
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            if record := self.everything().get(path.stem):
                return record
            start = time.perf_counter()
            results = compute()
            header = {
                "format": FORMAT,
                "data": self.digests[settings["dataset"]],
                "device": "CPU",
                "seconds": time.perf_counter() - start,
                "finished": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
                "versions": {n: version(n) for n in ("numpy", "pillow", "scikit-learn", "torch")},
            } | results.pop("about", {})
            record = {"settings": settings} | _plain(header | {"results": results})
            lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in record.items()]
            files.write(path, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
            self.path("checkpoints", settings, ".safetensors").unlink(missing_ok=True)
            return record
