"""Is a record stale? It is if one of its methods no longer gives its fingerprint."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from splicelib import InputError
from splicelib.experiments.records import Fingerprint, Record
from splicelib.experiments.settings import FusedSettings, NetworkSettings, Settings
from splicelib.runtime import files

RELATIVE, ABSOLUTE = 2e-3, 2e-4  # how far a number may move; other CPUs move it a tenth as far
LIBRARIES = ("numpy", "pillow", "PyWavelets", "scikit-learn", "scipy", "torch")


class StaleError(InputError):
    """A result was recorded by code that behaved differently."""


@cache
def _memo() -> Path:
    """Probes take seconds, so their answers are kept for as long as no code changes."""
    code = hashlib.sha256(repr([version(name) for name in LIBRARIES]).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        code.update(path.read_bytes())
    return files.cache() / "fingerprints" / code.hexdigest()[:16]


@cache
def today(method: str) -> list[float]:
    path = _memo() / f"{method}.json"
    with suppress(OSError):
        return json.loads(path.read_bytes())
    from splicelib.experiments import fingerprints  # torch

    numbers = fingerprints.take(method) if method in fingerprints.PROBES else []
    with suppress(OSError):  # a read-only home only costs the seconds again
        files.write(path, json.dumps(numbers).encode())
    return numbers


def changed(record: Record) -> list[str]:
    """Name the methods that no longer behave as they did. Format 1 has no fingerprints to tell."""
    return [
        method
        for method, then in record.fingerprint.items()
        if len(now := today(method)) != len(then) or not np.allclose(now, then, RELATIVE, ABSOLUTE)
    ]


def current[Kind: Record](records: Iterable[Kind]) -> list[Kind]:
    """Return records that are about to be shown, or refuse if any is stale."""
    found = list(records)
    if methods := sorted({method for record in found for method in changed(record)}):
        raise StaleError(
            f"these results are stale: {', '.join(methods)} behaved differently when they were "
            "recorded. Undo the change, or recompute them with `splicelib reproduce --profile "
            "paper --data ROOT`; `splicelib verify` lists what is affected"
        )
    return found


def fingerprint(job: Settings) -> Fingerprint:
    """Return today's fingerprints of the methods that an experiment uses."""
    masks = {"sgn": ["sgn", "crf"], "bappy": ["bappy", "crf"], "mfcn": ["mfcn"]}
    masks["classical"] = ["cfa2", "noi1", "blk", "dct"]
    masks["controls"] = ["main_object"]
    blocks = {"distribution": ["markov", "wavelets"], "detector": ["markov", "wavelets", "search"]}
    kind = job.method if isinstance(job, NetworkSettings) else job.experiment
    methods = blocks.get(kind) or ["splits", "metrics", *masks.get(kind, ["fused", "crf"])]
    stages = job.stages or () if isinstance(job, FusedSettings) else ()
    methods += ["subtle"] * any(stage.subtle for stage in stages)
    methods += ["boundary"] * any(stage.boundary_photos for stage in stages)
    return {method: today(method) for method in methods}
