"""Which experiments each figure, table and claim rests on. A test draws each from these alone."""

from typing import Any

from splicelib.experiments.settings import Settings

Pattern = dict[str, list[Any]]  # a job matches if each of these settings has one of its values

_RANDOM: Pattern = {"by_photo": [False], "select_on_test": [False]}
_SEVEN: Pattern = {"n_states": [7], "direction": ["h"]}
_BDCT: Pattern = _RANDOM | {"array": ["bdct"], "model": ["threshold", "exponential"]}
_DWT: Pattern = _RANDOM | {"array": ["dwt1", "dwt2"], "model": ["threshold", "average"]}
_RUNS: Pattern = {"experiment": ["network"], "split": ["random"]}
_COLUMBIA: Pattern = _RUNS | {"dataset": ["columbia"]}
_METHODS: Pattern = {"row": ["sgn", "bappy", "mfcn"]}
_LENDERS: Pattern = _RUNS | {"row": ["sgn", "bappy"]}  # they give the spread between seeds
_CLASSICAL: Pattern = {"experiment": ["classical"], "split": ["random"]}
_SHIPPED: Pattern = {"experiment": ["fused", "tests"], "saw_columbia": [True]}

# These are drawn from the profile's photos, with the weights of these runs.
PICTURES: dict[str, list[Pattern]] = {
    "markov_fig1 markov_fig4 sgn_fig2 sgn_fig3 fused_example": [],
    "sgn_fig1": [_LENDERS | {"seed": [0]}],
    "sgn_fig4": [_RUNS | {"row": ["sgn"], "seed": [0]}],
    "sgn_fig5 sgn_fig7": [_RUNS | _METHODS | {"seed": [0]}],
}
RESULTS: dict[str, list[Pattern]] = {
    "markov_fig2 markov_fig3 markov_table1 markov_table2 markov_table3 markov_padding M1 M2": [
        {"experiment": ["distribution"]}
    ],
    "markov_table4 M3": [_RANDOM | _SEVEN | {"array": ["bdct"]}],
    "markov_table5 M4": [_RANDOM | _SEVEN | {"array": ["dwt1"]}],
    "markov_grid": [_RANDOM | _SEVEN | {"array": ["bdct", "dwt1"]}],
    "markov_checks": [_SEVEN | {"array": ["bdct", "bdct-signed"], "model": _BDCT["model"]}],
    "markov_fig5": [_BDCT | {"n_states": [7]}],
    "markov_fig6": [_BDCT | {"n_states": [9]}],
    "markov_fig7": [_DWT | {"n_states": [7]}],
    "markov_fig8": [_DWT | {"n_states": [9]}],
    "M5": [_BDCT],
    "M6": [_DWT],
    "markov_gains markov_combined": [{"experiment": ["detector"]}],
    "sgn_table2 S2": [_LENDERS, _CLASSICAL],
    "sgn_fig6 S1": [_RUNS | _METHODS, _CLASSICAL],
    "sgn_learning_curves": [_COLUMBIA | _METHODS],
    "sgn_table1 sgn_differences": [
        {"experiment": ["network"]} | _METHODS,
        {"experiment": ["classical"]},
    ],
    "sgn_backends": [{"experiment": ["backends"]}, _CLASSICAL],
    "sgn_table3 S3 S4": [_COLUMBIA | {"method": ["sgn", "bappy"]}, _CLASSICAL],
    "sgn_kept_epochs": [_COLUMBIA],
    "S5 S6": [_COLUMBIA | _LENDERS],
    "fused_targets": [{"experiment": ["fused", "tests", "controls"]}],
    "fused_stages": [{"experiment": ["fused", "controls"], "method": ["stages"]}],
    "fused_detection": [_SHIPPED],
    "fused_ablation": [_SHIPPED, {"experiment": ["ablation", "controls"]}],
    "fused_robustness": [_SHIPPED, {"experiment": ["robustness", "controls"]}],
}
_NEEDS = {name: own for names, own in (PICTURES | RESULTS).items() for name in names.split()}
_CLAIMS = [pattern for name, own in _NEEDS.items() if name[0] in "SM" for pattern in own]
_NEEDS |= dict.fromkeys(["summary", "verdicts", "verdict_tests", "verdicts_by_epoch"], _CLAIMS)


def is_picture(item: str) -> bool:
    return item in " ".join(PICTURES).split()


def needs(item: str, job: Settings) -> bool:
    """Tell whether an item rests on a job. One that is not listed here may rest on any."""
    return any(
        all(getattr(job, name, None) in values for name, values in pattern.items())
        for pattern in _NEEDS.get(item, [{}])
    )
