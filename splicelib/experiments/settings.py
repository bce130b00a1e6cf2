"""The settings of each kind of experiment. With a digest of its data, they identify a record."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

DATASETS = ("columbia", "carvalho", "nc2016")  # the SGN paper's
RATIOS = (0, 0.25, 0.5, 1, 2)
FULL_SCHEDULE = 120
SHORT_STAGE, SHORT_SET = 50, 5  # a short fused run takes one in so many of a stage, and of a set
Part = Literal["nothing", "semantic", "adapters", "noise", "boundary"]  # of the fused model


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    experiment: str
    dataset: str

    def but(self, **changes: Any) -> Self:
        return self.model_validate(dict(self) | changes)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True)


class NetworkSettings(Settings):
    """Train a network and score it. "backends" refines its maps with both CRFs instead."""

    experiment: Literal["network", "backends"] = "network"
    method: Literal["sgn", "bappy", "mfcn"]
    ratio: int | float | None = None
    smooth: bool | None = None
    split: Literal["random", "grouped"] = "random"
    seed: int = 0
    epochs: int = FULL_SCHEDULE

    @property
    def row(self) -> str:
        """Name the network as the tables do: a method, or what an ablation changes of SGN."""
        changes = [f"ratio {self.ratio:g}"] if self.ratio not in (None, 1) else []
        changes += [] if self.smooth else ["no smooth loss"]
        return self.method if self.method != "sgn" or not changes else ", ".join(changes)


class ClassicalSettings(Settings):
    """Score the four classical baselines and the trivial answers."""

    experiment: Literal["classical"] = "classical"
    split: Literal["random", "grouped"] = "random"


class MarkovSettings(Settings):
    protocol: int = 2  # 1 had shorter grids, one padding, and no outcomes for each photo


class DistributionSettings(MarkovSettings):
    """Describe how the differences of each array are spread."""

    experiment: Literal["distribution"] = "distribution"


class DetectorSettings(MarkovSettings):
    """Train and test one Markov detector on random splits."""

    experiment: Literal["detector"] = "detector"
    array: str
    model: str
    n_states: int = 7
    direction: str = "h"
    by_photo: bool = False
    select_on_test: bool = False
    splits: int = 50


class Stage(BaseModel):
    """A stretch of the fused model's training."""

    model_config = Settings.model_config

    photos: int
    side: int  # at which the backbone sees them
    rate: float
    batch: int | None = None  # if not ``stages.BATCH``
    columbia: float = 0.0  # the share of its training photos, beside the rest
    subtle: float | None = None  # and that of the subtle composites
    boundary_photos: int | None = None  # on which the detector first learns alone; it then stays
    lift: tuple[float, float] | None = None  # see ``Fused``; it does not affect training
    false_alarms: float | None = None  # nor does this: see ``adapting.calibrate``


class FusedSettings(Settings):
    """Train a fused model's last stage, and validate it. The other experiments score that model.

    The "ablation" is apart: each of its rows trains a model of its own.
    """

    experiment: Literal["fused", "tests", "robustness", "controls", "ablation"] = "fused"
    dataset: str = "web"
    method: str = "stages"  # or the kind of split that a specialist is adapted to
    stages: tuple[Stage, ...] | None = None
    backbone: str | None = None
    rank: int | None = None
    epochs: int | None = None  # a specialist's
    without: Part | None = None  # what a row of the ablation lacks
    short: bool | None = None  # a trial of the whole pipeline, on few of the photos
    # Only in records of version 0.2 and before:
    forged: int | None = None
    seams: dict[str, int] | None = None

    @property
    def saw_columbia(self) -> bool:
        return any(stage.columbia for stage in self.stages or ())

    def shortened(self, count: int) -> int:
        """Return how much of a schedule is run."""
        return -(-count // (SHORT_STAGE if self.short else 1))

    @property
    def photos(self) -> list[int]:
        """Return how many photos each stage trains on."""
        return [self.shortened(stage.photos) for stage in self.stages or ()]

    @property
    def earlier(self) -> Self | None:
        """Return the model that this one goes on from."""
        stages = self.stages if self.epochs else (self.stages or ())[:-1]
        return self.but(method="stages", epochs=None, stages=stages) if stages else None
