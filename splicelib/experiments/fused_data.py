"""Which photos the fused model learns from, is validated on, and is tested on."""

import hashlib
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from splicelib import datasets
from splicelib.datasets import Sample, checks, collections, web
from splicelib.datasets.collections import Source
from splicelib.datasets.splits import Split, split
from splicelib.datasets.web import Judged
from splicelib.experiments.settings import SHORT_SET, Stage
from splicelib.fused import stages
from splicelib.fused.pool import Pool
from splicelib.runtime import files

SETS = ("casia", "photos", "columbia")
SHARES = {  # of the photos that composites are made from
    "ECSSD": 0.18,
    "Clothing Co-Parsing": 0.11,
    "Human Segmentation": 0.07,
    "BSDS500": 0.12,
    "COCO": 0.22,
    "ImageNet": 0.21,
    "casia": 0.04,
    "photos": 0.03,
    "cameras": 0.02,
}
CASIA_SPLICED, CASIA_AUTHENTIC = 0.06, 0.025  # their shares of a stage, beside the composites
HELD_OUT = 200  # about this many photos of the collections set the threshold


def _spliced(samples: list[Sample], spliced: bool = True) -> list[Sample]:
    return [sample for sample in samples if sample.has_mask == spliced]


@dataclass
class Photos:
    root: Path
    short: bool | None = None

    def some(self, samples: list[Sample]) -> list[Sample]:
        """Return a set's photos: all, or few of them in a ``short`` run."""
        return samples[:: SHORT_SET if self.short else 1]

    def split(self, name: str, kind: str = "random") -> Split:
        """Return one of the ``SETS``. Columbia's splices are split as for the papers' networks."""
        samples = datasets.find(name, self.root)
        if name != "columbia":
            return split(samples, "grouped" if name == "casia" else "random")
        parts = split(_spliced(samples), kind), split(_spliced(samples, False))
        return Split(*(a + b for a, b in zip(*parts)))

    @cached_property
    def collections(self) -> dict[str, list[Source]]:
        return collections.find(self.root)

    def _held_out(self, name: str, held_out: bool) -> list[Source]:
        """Hold out a few dozen of each collection, in proportion to its share."""
        ordered = sorted(self.collections[name], key=lambda s: zlib.crc32(s.name.encode()))
        count = min(round(HELD_OUT * SHARES[name]), len(ordered) // 4)
        return ordered[:count] if held_out else ordered[count:]

    def sources(self) -> dict[str, list[Source]]:
        """Return the genuine training photos. Those of Columbia are never among them."""
        plain = {name: _spliced(self.split(name).train, False) for name in ("casia", "photos")}
        plain["cameras"] = web.cameras(self.root)[0]
        return {name: self._held_out(name, False) for name in self.collections} | {
            name: [Source(s.name, s.photo) for s in samples] for name, samples in plain.items()
        }

    def pool(self, cache: Path) -> Pool:
        return Pool({name: (SHARES[name], own) for name, own in self.sources().items()}, cache)

    def mixture(self, stage: Stage, pool: Pool) -> stages.Mixture:
        """Return what a stage draws from."""
        casia = self.split("casia").train
        real = [(CASIA_SPLICED, _spliced(casia)), (CASIA_AUTHENTIC, _spliced(casia, False))]
        real += [(stage.columbia, self.split("columbia").train)]
        return stages.mixture(pool, real, stage.subtle or 0)

    def validation(self, columbia: bool) -> list[Sample]:
        """Return the splices that set the CRF, and the genuine photos that set the threshold."""
        genuine = [source for name in self.collections for source in self._held_out(name, True)]
        found = [Sample(source.name, source.photo) for source in genuine]
        found += self.split("casia").validation + web.real_composites(self.root)
        return self.some(found + self.split("columbia").validation * columbia)

    def from_the_web(self) -> dict[str, Judged]:
        """Return the real forgeries that guide the design. No model learns from them."""
        return {
            "imd2020": Judged(*map(self.some, web.imd2020(self.root))),
            "composites": Judged(self.some(web.real_composites(self.root))),
        }

    def tests(self, columbia: bool) -> dict[str, Judged]:
        """Return the test photos. A model that never saw ``columbia`` is tested on all of it."""
        if not columbia:
            return {"columbia unseen": Judged(self.some(datasets.find("columbia", self.root)))}
        found = {name: Judged(self.some(self.split(name).test)) for name in SETS}
        return found | {"cameras": Judged(self.some(web.cameras(self.root)[1]))}

    def absent(self) -> list[str]:
        """Name what is not under the root."""
        found = {name: count > 0 for name, count in web.counts(self.root).items()}
        found |= {"CASIA 1": bool(_spliced(datasets.find("casia", self.root)))}
        found |= {"the lossless photos": bool(datasets.find("photos", self.root))}
        found |= {"Columbia": checks.complete("columbia", self.root)}
        return [name for name, there in found.items() if not there]

    def digest_of_sets(self) -> str:
        """Hash the pixels of the ``SETS``. They are enough to score a model on its test splices."""
        samples = [sample for name in SETS for sample in datasets.find(name, self.root)]
        checks.require_sound(samples)
        return datasets.digest(samples)

    def digest(self) -> str:
        """Add a hash of the bytes of the photos that come from repositories."""
        cloned = [s for part in (*web.cameras(self.root), *web.imd2020(self.root)) for s in part]
        cloned += web.real_composites(self.root)
        paths: list[object] = [s.photo for own in self.collections.values() for s in own]
        paths += [path for s in cloned for path in (s.photo, s.truth) if path is not None]
        hashes = "".join(files.digest(Path(str(path))) for path in paths)
        return f"{self.digest_of_sets()}-{hashlib.sha256(hashes.encode()).hexdigest()[:16]}"
