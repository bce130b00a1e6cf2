"""Do new records agree with the committed ones?"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from splicelib.experiments import store
from splicelib.runtime import files

# The largest difference allowed in any mean. Other hardware rounds differently, and training then
# drifts as it would from another seed; everything else should repeat almost exactly.
TOLERANCES = {
    "network": 0.10,
    "backends": 0.10,
    "fused": 0.05,
    "tests": 0.05,
    "controls": 0.02,
    "ablation": 0.05,
    "robustness": 0.05,
    "detector": 0.005,
    "classical": 0.002,
    "distribution": 0.002,
}
_SCORES = {"f1", "mcc", "auc", "classification", "segmentation", "same", "AC", "zero", "beyond"}


def means(results: dict[str, Any], path: str = "") -> Iterator[tuple[str, float]]:
    """Yield the mean of every list of scores in a record's results."""
    for name, value in results.items():
        if isinstance(value, dict):
            yield from means(value, f"{path}{name}/")
        elif name in _SCORES or path.endswith(("jpeg/", "scale/")):
            yield path + name, float(np.mean(value))


def report(out: Path) -> tuple[str, bool]:
    """Compare each record under ``out`` with the committed one of the same settings."""
    committed = list(store.read_folder(files.RECORDS).values())
    lines, verdicts = [], []
    for name, new in sorted(store.read_folder(out / "records").items()):
        twins = [old for old in committed if old.settings == new.settings]
        if not twins:
            lines.append(f"new      {name}: no committed record has these settings")
            continue
        old = max(twins, key=lambda old: old.data == new.data)
        before, after = (dict(means(record.results.model_dump())) for record in (old, new))
        gaps = {score: abs(after.get(score, np.nan) - before[score]) for score in before}
        worst = max(gaps, key=lambda score: np.nan_to_num(gaps[score], nan=np.inf))
        tolerance = TOLERANCES[new.settings.experiment]
        close = bool(gaps[worst] <= tolerance)
        verdicts.append(close)
        lines.append(
            f"{'agrees ' if close else 'DIFFERS'}  {name}: largest gap {gaps[worst]:.4f} in {worst}"
            f" (tolerance {tolerance}){'' if old.data == new.data else ', on other data'}"
        )
    lines.append(
        f"{sum(verdicts)} of the {len(verdicts)} records that can be compared agree."
        if verdicts
        else "Nothing was compared, so this run confirms no committed number. "
        "--rerun or `splicelib verify --data ROOT` does."
    )
    return "\n".join(lines) + "\n", all(verdicts)
