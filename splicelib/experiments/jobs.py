"""Which experiments the figures, tables and verdicts need."""

from typing import get_args

from splicelib.experiments.settings import (
    RATIOS,
    DetectorSettings,
    DistributionSettings,
    FusedSettings,
    NetworkSettings,
    Part,
    Settings,
    Stage,
)
from splicelib.markov import MODELS

SEEDS = 3
# The fused model learns most cheaply from small pictures, so it sees larger ones only later.
GENERAL = (
    Stage(photos=10_000, side=224, rate=7e-4),
    Stage(photos=1500, side=336, rate=2.5e-4),
    Stage(photos=6400, side=336, rate=4.5e-4, subtle=1, lift=(1, 4)),
)
WITH_COLUMBIA = (
    Stage(photos=1200, side=448, rate=2e-4, columbia=0.5, subtle=1, lift=(1, 4)),
    Stage(
        photos=7900,
        side=336,
        rate=4e-4,
        columbia=0.2,
        subtle=1.4,
        boundary_photos=6000,
        lift=(1, 4),
        false_alarms=0.09,  # chosen on IMD2020, where 0.04 catches only half of the forgeries
    ),
)
SPECIALIST_EPOCHS = 12
# Each row of the ablation starts anew, and sees these same photos.
ABLATION = Stage(
    photos=2000, side=224, rate=7e-4, columbia=0.2, subtle=1, boundary_photos=1000, lift=(1, 4)
)
LEFT_OUT = get_args(Part)


def networks(dataset: str, seeds: int | None = None) -> list[NetworkSettings]:
    """Return a dataset's full-length runs, the most needed first.

    With ``seeds``, every row gets that many. Otherwise the three methods get three on the paper's
    split, and the other rows one.
    """
    sgn = NetworkSettings(dataset=dataset, method="sgn", ratio=1, smooth=True)
    bappy = sgn.but(method="bappy", ratio=0, smooth=False)
    methods = [sgn, bappy, NetworkSettings(dataset=dataset, method="mfcn")]
    ablation = [sgn.but(smooth=False), *(sgn.but(ratio=ratio) for ratio in RATIOS if ratio != 1)]
    ablation = ablation if dataset == "columbia" else []
    grouped = [row.but(split="grouped") for row in (sgn, bappy) if dataset != "carvalho"]
    if seeds:
        return [row.but(seed=seed) for seed in range(seeds) for row in methods + ablation + grouped]
    repeats = [row.but(seed=seed) for seed in range(1, SEEDS) for row in methods]
    return methods + ablation + repeats + grouped


def markov(dataset: str) -> list[Settings]:
    """Return what lies behind the Markov paper's figures and tables, and our checks on them."""
    bdct = DetectorSettings(dataset=dataset, array="bdct", model="exponential")
    dwt = bdct.but(array="dwt1", model="average")
    found = [row.but(model=model) for row in (bdct, dwt) for model in ("threshold", *MODELS)]
    enhanced = [bdct.but(n_states=n, direction=way) for n in (7, 9) for way in "hv"]
    enhanced += [dwt.but(n_states=n, array=array) for n in (7, 9) for array in ("dwt1", "dwt2")]
    enhanced += [bdct.but(array="bdct-signed"), bdct.but(by_photo=True)]
    enhanced += [dwt.but(array=f"dwt{n}-{other}") for other in ("periodic", "102") for n in (1, 2)]
    found += enhanced + [row.but(model="threshold") for row in enhanced]
    found += [bdct.but(select_on_test=True), dwt.but(array="dwt1-periodic", model="exponential")]
    found += [bdct.but(array="combined", direction="hvdm", by_photo=by) for by in (False, True)]
    found = [row for row in found if dataset != "grey" or not row.by_photo]  # it names no photos
    return [DistributionSettings(dataset=dataset), *dict.fromkeys(found)]


def general() -> FusedSettings:
    """Return the last stage that has not seen Columbia."""
    return FusedSettings(stages=GENERAL, backbone="base", rank=16)


def shipped() -> FusedSettings:
    return general().but(stages=GENERAL + WITH_COLUMBIA)


def fused_models() -> dict[str, FusedSettings]:
    """Name every fused model that is trained, each after the one that it goes on from."""
    stages = shipped().stages or ()
    names = {len(GENERAL): "general", len(stages): "shipped"}
    found = {
        names.get(n, f"stage {n}"): general().but(stages=stages[:n])
        for n in range(1, len(stages) + 1)
    }
    for split in ("random", "grouped"):
        found[split] = general().but(method=split, epochs=SPECIALIST_EPOCHS)
    return found


def ablation() -> list[FusedSettings]:
    row = general().but(experiment="ablation", stages=(ABLATION,))
    return [row.but(without=part) for part in LEFT_OUT]


def all_fused(short: bool = False) -> list[FusedSettings]:
    """Return the fused model's experiments, the most needed first."""
    found = [*fused_models().values(), general().but(experiment="tests")]
    found += [shipped().but(experiment=name) for name in ("tests", "robustness")] + ablation()
    return [job.but(short=short or None) for job in (*found, FusedSettings(experiment="controls"))]


def describe(job: Settings) -> str:
    """Name a job by its dataset, and those of its settings that are not the default."""
    shown = job.model_dump(exclude_defaults=True, exclude={"experiment", "dataset"})
    shown |= job.model_dump(include={"seed", "epochs"}, exclude_none=True)
    if isinstance(job, FusedSettings) and job.stages:
        shown["stages"] = f"of {' + '.join(map(str, job.photos))} photos"
    return ", ".join(
        [f"{job.experiment} on {job.dataset}", *(f"{k} {v}" for k, v in shown.items())]
    )
