"""What a record holds, and how it is read from its JSON file."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from splicelib import InputError
from splicelib.experiments import settings as kinds

FORMAT = 2
Fingerprint = dict[str, list[float]]


class Results(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, ser_json_inf_nan="constants")


class Scores(Results):
    """One map's scores. Each list but ``roc`` has a value for each test photo."""

    f1: list[float]
    mcc: list[float]
    auc: list[float]  # the pooled AUC plus each photo's influence on it, so its mean is that AUC
    roc: list[float]  # the true positive rate at evenly spaced false positive rates
    confusion: list[tuple[int, int, int, int]] = []  # TP, FP, FN and TN


class Scored(Results):
    photos: list[str]
    scores: dict[str, Scores]  # by the map's name
    patches: dict[str, list[float]] = {}  # each photo's two accuracies of Table 2


class Kept(Scored):
    """One set of a run's weights, on the test photos."""

    epoch: int
    crf: dict[str, int | float]
    offsets: list[float] = []  # what the global feature adds to each photo's label log-odds
    errors: dict[str, dict[str, float]] = {}  # by output and kind of patch, as shares of all pixels


class NetworkResults(Kept):
    """The weights that the paper's rule keeps, and under ``others`` those of the other rules."""

    history: list[dict[str, float]]
    others: dict[str, Kept] = {}


class BackendResults(Scored):
    same: list[float]  # the share of each photo's labels on which the backends agree


class Spread(Results):
    """One difference array. ``zero`` and ``beyond`` (T = 3) are shares in each photo's blocks."""

    states: list[float]  # the shares of −5 … 5, after rounding and clipping
    histogram: list[float]  # bins 0.1 wide, centred on −30 … 30
    zero: list[float]
    beyond: list[float]


class DistributionResults(Results):
    blocks: list[int]  # in each photo
    arrays: dict[str, Spread]


class DetectorResults(Results):
    """Six lists with a value for each split, then counts of each photo's blocks over all splits."""

    AC: list[float]
    TP: list[float]
    TN: list[float]
    C: list[float]
    gamma: list[float]
    candidate: list[float | str | None]
    tested: dict[str, list[int]] = {}  # for "authentic" and "spliced" blocks
    right: dict[str, list[int]] = {}


class Tested(Scored):
    detection: dict[str, list[float]]  # each photo's own score, by kind of photo


class FusedResults(Results):
    tests: dict[str, Tested]  # by dataset
    crf: dict[str, int | float]
    history: list[dict[str, float]]


class AblationResults(Results):
    without: dict[str, dict[str, Tested]]  # by the part that is left out, then dataset


class RobustnessResults(Results):
    f1: dict[str, dict[str, dict[str, list[float]]]]  # by dataset, "jpeg" or "scale", and level


class Record[S: kinds.Settings, R: Results](Results):
    settings: S
    format: int = FORMAT
    data: str  # a digest of names, pixels and masks
    device: str
    seconds: float
    finished: str
    versions: dict[str, str]
    weights: str | None = None  # a digest of the model file that was scored
    fingerprint: Fingerprint = {}
    results: R


NetworkRecord = Record[kinds.NetworkSettings, NetworkResults]
BackendRecord = Record[kinds.NetworkSettings, BackendResults]
ClassicalRecord = Record[kinds.ClassicalSettings, Scored]
DistributionRecord = Record[kinds.DistributionSettings, DistributionResults]
DetectorRecord = Record[kinds.DetectorSettings, DetectorResults]
FusedRecord = Record[kinds.FusedSettings, FusedResults]
AblationRecord = Record[kinds.FusedSettings, AblationResults]
RobustnessRecord = Record[kinds.FusedSettings, RobustnessResults]
KINDS: dict[str, type[Record]] = {
    "network": NetworkRecord,
    "backends": BackendRecord,
    "classical": ClassicalRecord,
    "distribution": DistributionRecord,
    "detector": DetectorRecord,
    "fused": FusedRecord,
    "tests": FusedRecord,
    "controls": FusedRecord,
    "ablation": AblationRecord,
    "robustness": RobustnessRecord,
}


def _from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    settings, results = old["settings"], old["results"]
    match settings["experiment"]:
        case "network":
            accuracies = [log["accuracy"] for log in results["history"]]
            results["epoch"] = 1 + accuracies.index(max(accuracies))
        case "distribution":
            settings["protocol"] = 1
            results = {"blocks": results.pop("blocks"), "arrays": results}
        case "detector":
            settings |= {"protocol": 1, "select_on_test": settings.pop("peek")}
        case "fused":
            results = {name: results.pop(name) for name in ("crf", "history")} | {"tests": results}
        case "ablation":
            names = {"traces": "noise", "scene": "semantic", "seams": "boundary"}
            results = {"without": {names[kind]: tests for kind, tests in results.items()}}
        case "robustness":
            results = {"f1": results}
    return old | {"format": FORMAT, "results": results}


def read(path: Path) -> Record:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] <= FORMAT:
            stored = _from_format_1(stored) if stored["format"] == 1 else stored
            return KINDS[stored["settings"]["experiment"]].model_validate(stored)
    except ValueError, KeyError, TypeError:
        raise InputError(
            f"{path}: not a whole record; delete it and it will be run again"
        ) from None
    raise InputError(f"{path}: format {stored['format']} needs a newer splicelib")


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def encode(record: Record) -> bytes:
    """Return a record's file: a line for each field, and 6 digits, so that it stays readable."""
    fields = _rounded(record.model_dump(exclude_none=True)) | {"settings": record.settings.stored()}
    lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items()]
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()
