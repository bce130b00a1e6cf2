"""The demo dataset: splices of the photos that scikit-image and scikit-learn ship.

They are easy on purpose. The host has sensor noise, and the pasted piece is enlarged, so smooth.
"""

from functools import cache
from importlib.resources import files

import numpy as np
import skimage
from numpy.typing import NDArray

from splicelib import InputError
from splicelib.datasets import Sample
from splicelib.datasets.camera import add_noise
from splicelib.datasets.splits import Split
from splicelib.datasets.synthesis import blob, splice
from splicelib.images import read_image

HEIGHT, WIDTH = 256, 384
SEEN = ("coffee.png", "china.jpg", "motorcycle_left.png", "ihc.png", "rocket.jpg")
UNSEEN = ("astronaut.png", "chelsea.png", "flower.jpg")  # only in the test photos


def photo(name: str) -> NDArray:
    """Return one of the ``SEEN`` or ``UNSEEN`` photos."""
    if name in ("china.jpg", "flower.jpg"):
        return read_image(str(files("sklearn.datasets.images") / name))
    loaders = {  # scikit-image moves its files between releases, but keeps these
        "astronaut.png": skimage.data.astronaut,
        "chelsea.png": skimage.data.chelsea,
        "coffee.png": skimage.data.coffee,
        "ihc.png": skimage.data.immunohistochemistry,
        "motorcycle_left.png": lambda: skimage.data.stereo_motorcycle()[0],
        "rocket.jpg": skimage.data.rocket,
    }
    if name not in loaders:
        raise InputError(f"the demo has no {name!r}; it has {', '.join(SEEN + UNSEEN)}")
    return loaders[name]()


def _samples(part: str, count: int, sources: tuple[str, ...], seed: int) -> list[Sample]:
    rng, photos, made = np.random.default_rng(seed), [photo(name) for name in sources], []
    for number in range(count):
        first = number % len(photos)
        host, donor = photos[first], photos[(first + rng.integers(1, len(photos))) % len(photos)]
        top, left = rng.integers(np.subtract(host.shape[:2], (HEIGHT, WIDTH)))
        host = add_noise(host[top : top + HEIGHT, left : left + WIDTH], rng.uniform(5, 9), rng)
        top, left = rng.integers(np.subtract(donor.shape[:2], 170))
        donor = donor[top : top + 170, left : left + 170]
        centre = rng.integers(90, HEIGHT - 90), rng.integers(100, WIDTH - 100)
        region, scale = blob(donor.shape, rng), rng.uniform(1.5, 2)
        image, mask = splice(host, donor, region, (int(centre[0]), int(centre[1])), scale, 1)
        made.append(Sample(f"{part}-{number:02}", image, mask))
    return made


@cache
def split() -> Split:
    """Return 117 + 18 + 15 splices. No source photo of a test splice is in the other two parts."""
    return Split(
        _samples("train", 117, SEEN, 0),
        _samples("validation", 18, SEEN, 1),
        _samples("test", 15, UNSEEN, 2),
    )
