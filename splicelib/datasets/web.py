"""Real forgeries from the web, and files straight from cameras. They lie beside the collections."""

import zlib
from pathlib import Path
from typing import NamedTuple

from splicelib.datasets import collections, pairing
from splicelib.datasets.collections import FOLDER
from splicelib.datasets.samples import Sample
from splicelib.images import photos_in

LARGEST_FILE = 4 << 20  # the records were made from a copy that lacks larger files


class Judged(NamedTuple):
    """Photos to judge a model on. A forgery with no mask counts for detection alone."""

    samples: list[Sample]
    unmasked: list[Sample] = []

    @property
    def splices(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.has_mask]


def _photos(folder: Path, pattern: str = "*") -> list[Path]:
    return [path for path in photos_in(folder, pattern) if path.stat().st_size < LARGEST_FILE]


def imd2020(root: Path) -> Judged:
    """Return an excerpt of IMD2020: forgeries that people made and posted, and their originals."""
    folder = root / FOLDER / "image-forgery-scanner/dataset/imd2020/images"
    forged = {path.stem: path for path in _photos(folder / "tampered")}
    pairs = pairing.pair(forged, pairing.by_stem(folder / "mask"))
    return Judged(
        [Sample(path.stem, path, pairs[path]) for path in sorted(pairs)]
        + [Sample(path.stem, path) for path in _photos(folder / "orig")],
        [Sample(stem, path) for stem, path in forged.items() if path not in pairs],
    )


def real_composites(root: Path) -> list[Sample]:
    """Return Tsai et al.'s composites, whose colours are not matched."""
    folder = root / FOLDER / "DeepHarmonization/data"
    return [Sample(p.stem, p, folder / "mask" / p.name) for p in _photos(folder / "image")]


def cameras(root: Path) -> tuple[list[Sample], list[Sample]]:
    """Return the JPEG files of about half of the cameras to train on, and the others' to test."""
    folder, halves = root / FOLDER / "digicam_corpus", (list[Sample](), list[Sample]())
    for path in _photos(folder, "*/*/**/*.[jJ][pP][gG]"):
        name = path.relative_to(folder)
        camera = "/".join(name.parts[:2])
        halves[zlib.crc32(camera.encode()) % 2].append(Sample(name.as_posix(), path))
    return halves


def counts(root: Path) -> dict[str, int]:
    """Return how many photos of each repository a data root has."""
    train, test = cameras(root)
    return {name: len(own) for name, own in collections.find(root).items()} | {
        "IMD2020": sum(map(len, imd2020(root))),
        "real composites": len(real_composites(root)),
        "camera files to train on": len(train),
        "camera files to test on": len(test),
    }
