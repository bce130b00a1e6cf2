"""Public collections of genuine photos, many with outlines, that composites are cut from.

Each is a clone of a repository under ``web/`` in the data root; data/README.md credits them.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

from splicelib.datasets.synthesis import outline
from splicelib.images import Photo, as_image, photos_in, read_image, resize

FOLDER = "web"
SMALLEST = 0.006  # of its photo; a smaller thing has too few pixels to paste
Kind = Literal["person", "object", "backdrop"]
Shape = tuple[int, ...]


class Thing(NamedTuple):
    kind: Kind
    mask: NDArray


@dataclass(frozen=True, eq=False)
class Source:
    """A genuine photo. ``outlines`` draws the things in it, given its height and width."""

    name: str
    photo: Photo
    outlines: Callable[[Shape], list[Thing]] | None = None

    def read(self) -> tuple[NDArray, list[Thing]]:
        """Return the image and its things, the largest first."""
        image = as_image(self.photo)
        found = self.outlines(image.shape[:2]) if self.outlines else []
        found = [thing for thing in found if SMALLEST < thing.mask.mean() < 0.85]
        return image, sorted(found, key=lambda thing: -np.count_nonzero(thing.mask))


def _painted(path: Path, kind: Kind, shape: Shape) -> list[Thing]:
    """Unlike a splice's mask, an outline may be resized: many of the portraits' are smaller."""
    return [Thing(kind, resize(read_image(path)[..., 0], shape[0], shape[1]) > 127)]


def _clothed(path: Path, shape: Shape) -> list[Thing]:
    return [Thing("person", loadmat(path)["groundtruth"] > 0)]


def _segments(path: Path, shape: Shape) -> list[Thing]:
    """Read the coarsest segmentation. A backdrop spans the top; an object stays off the frame."""
    drawn = loadmat(path, simplify_cells=True)["groundTruth"]
    labels = min((one["Segmentation"] for one in drawn), key=np.max)
    found = []
    for mask in (labels == label for label in range(1, labels.max() + 1)):
        if mask[0].mean() > 0.5 and 0.1 < mask.mean() < 0.65:
            found.append(Thing("backdrop", mask))
        elif mask[0].mean() + mask[:, [0, -1]].mean() < 0.05 and mask[-1].mean() < 0.4:
            found.append(Thing("object", mask))
    return found


def _polygons(things: list[tuple[bool, list[NDArray]]], shape: Shape) -> list[Thing]:
    """Fill in COCO's outlines. Each is some polygons of (x, y), as shares of the photo's size."""
    return [
        Thing(
            "person" if person else "object",
            np.any([outline(shape, points[:, ::-1] * shape) for points in polygons], 0),
        )
        for person, polygons in things
    ]


def _with_masks(folder: str, photos: str, masks: str, kind: Kind, root: Path) -> Iterator[Source]:
    for path in photos_in(root / folder / photos):
        truth = root / folder / masks / f"{path.stem}.png"
        yield Source(path.stem, path, partial(_painted, truth, kind))


def _clothing(root: Path) -> Iterator[Source]:
    folder = root / "clothing-co-parsing"
    for path in photos_in(folder / "photos"):
        truth = folder / "annotations/pixel-level" / f"{path.stem}.mat"
        yield Source(path.stem, path, partial(_clothed, truth) if truth.is_file() else None)


def _bsds(root: Path) -> Iterator[Source]:
    folder = root / "BSDS500/BSDS500/data"
    for path in photos_in(folder / "images", "*/*"):
        truth = folder / "groundTruth" / path.parent.name / f"{path.stem}.mat"
        yield Source(path.stem, path, partial(_segments, truth))


def _coco(root: Path) -> Iterator[Source]:
    """Join four excerpts of COCO, which overlap. Three have its JSON files, and one YOLO's text."""
    photos: dict[str, Path] = {}
    things: dict[str, list[tuple[bool, list[NDArray]]]] = {}
    for name in ("COCO_Tiny", "COCO-MINI", "tiny_coco_dataset/tiny_coco", "coco128_yolo/images"):
        photos |= {path.stem: path for path in photos_in(root / name, "*2017/*")}
        for path in sorted((root / name).glob("annotations/instances_*.json")):
            stored, found = json.loads(path.read_bytes()), defaultdict(list)
            sizes = {image["id"]: (image["width"], image["height"]) for image in stored["images"]}
            for one in stored["annotations"]:
                size = sizes[one["image_id"]]
                if not one["iscrowd"] and one["area"] > SMALLEST * size[0] * size[1]:
                    polygons = [np.reshape(flat, (-1, 2)) / size for flat in one["segmentation"]]
                    found[f"{one['image_id']:012}"].append((one["category_id"] == 1, polygons))
            things |= found
    for path in sorted(root.glob("coco128_yolo/instance_segmentation/labels/*/*.txt")):
        rows = [np.array(line.split(), float) for line in path.read_text("utf-8").splitlines()]
        things.setdefault(path.stem, [(row[0] == 0, [row[1:].reshape(-1, 2)]) for row in rows])
    for stem, path in sorted(photos.items()):
        yield Source(stem, path, partial(_polygons, things[stem]) if things.get(stem) else None)


def _imagenet(root: Path) -> Iterator[Source]:
    return (Source(path.stem, path) for path in photos_in(root / "imagenet-sample-images"))


COLLECTIONS: dict[str, Callable[[Path], Iterator[Source]]] = {
    "ECSSD": partial(
        _with_masks, "U2Net-ECSSD-Evaluation/data/ECSSD", "images", "ground_truth_mask", "object"
    ),
    "Clothing Co-Parsing": _clothing,
    "Human Segmentation": partial(
        _with_masks, "Human-Segmentation-Dataset", "Training_Images", "Ground_Truth", "person"
    ),
    "BSDS500": _bsds,
    "COCO": _coco,
    "ImageNet": _imagenet,
}


def find(root: Path) -> dict[str, list[Source]]:
    """Return each collection's photos under a data root. One that is absent has none."""
    return {name: list(photos(root / FOLDER)) for name, photos in COLLECTIONS.items()}
