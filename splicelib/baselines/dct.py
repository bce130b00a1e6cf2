"""DCT (Ye et al., 2007): blocks that do not fit the photo's JPEG quantisation steps."""

import shutil
import tempfile
from functools import cache
from os import PathLike
from pathlib import Path

import jpeglib
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from splicelib.images import File, Photo, UnreadableError, judgeable
from splicelib.threads import by_strips
from splicelib.transforms import DCT_BASIS

_ZIGZAG = sorted(np.ndindex(8, 8), key=lambda p: (sum(p), p[sum(p) % 2 == 0]))
FREQUENCIES = tuple(np.transpose(_ZIGZAG[1:32]))
# For each EXIF orientation: whether to transpose, then whether to flip the rows and the columns.
_UPRIGHT = {2: "x", 3: "xy", 4: "y", 5: "t", 6: "tx", 7: "txy", 8: "ty"}


def _from_pixels(image: NDArray) -> NDArray:
    rows, columns = (n // 8 for n in image.shape[:2])
    basis = np.einsum("fy,fx->fyx", *(DCT_BASIS[axis] for axis in FREQUENCIES)).reshape(-1, 64)

    def work(strip: slice) -> NDArray:
        grey = image[8 * strip.start : 8 * strip.stop, : 8 * columns] @ [0.299, 0.587, 0.114] - 128
        blocks = grey.reshape(-1, 8, columns, 8).transpose(0, 2, 3, 1).swapaxes(2, 3)
        return np.rint(blocks.reshape(-1, columns, 64) @ basis.T).astype(np.int16)

    return by_strips(work, rows, 16)


def _from_jpeg(path: File) -> NDArray:
    with tempfile.TemporaryDirectory() as folder:  # libjpeg cannot open every name on every system
        jpeg = jpeglib.read_dct(str(shutil.copyfile(path, Path(folder) / "photo.jpg")))
        return jpeg.Y[..., *FREQUENCIES] * jpeg.qt[jpeg.quant_tbl_no[0]][FREQUENCIES].astype(
            np.int16
        )


@cache
def _taps(sigma: float) -> NDArray:
    bell = np.exp(-0.5 * (np.arange(-25, 26) / sigma) ** 2)
    return bell / bell.sum()


def _minima(values: NDArray) -> NDArray:
    """Return where the local minima start. A plateau counts once, and the ends count."""
    padded = np.concatenate([[np.inf], values, [np.inf]])
    changes = (padded[1:] != padded[:-1]).nonzero()[0]
    falls = padded[changes + 1] < padded[changes]
    return changes[:-1][falls[:-1] > falls[1:]]


def _step(spectrum: NDArray) -> int:
    """Estimate a quantisation step from the peaks that it puts in a histogram's spectrum."""
    smooth = np.convolve(spectrum, _taps(3), "same")
    valleys = _minima(smooth)
    valleys = valleys[valleys > _minima(-smooth)[0]] + 1
    if not len(valleys) or 2 * valleys[0] >= 0.8 * len(spectrum):
        return 0
    bend = np.convolve(np.diff(spectrum[valleys[0] - 1 : -valleys[0]], 2), _taps(5), "same")
    bend[bend > bend.min() / 5] = 0
    return len(_minima(bend))


def dct(photo: Photo) -> NDArray:
    """Return each 8×8 block's distance from the estimated steps, over 31 frequencies.

    A JPEG file gives its own luma coefficients. Anything else is transformed from its pixels.
    """
    image, turn, stored = judgeable(photo), "", None
    if isinstance(photo, str | PathLike):
        with Image.open(photo) as file:
            if file.format in ("JPEG", "MPO") and file.mode != "CMYK":
                turn = _UPRIGHT.get(file.getexif().get(ExifTags.Base.Orientation, 1), "")
                try:
                    stored = _from_jpeg(photo)
                except OSError as error:
                    raise UnreadableError(
                        f"{photo}: its JPEG coefficients cannot be read"
                    ) from error
    coefficients = _from_pixels(image) if stored is None else stored
    planes = np.ascontiguousarray(np.moveaxis(coefficients, 2, 0))
    counts = [
        np.bincount(plane.ravel(), minlength=515)[1:-1] for plane in planes.clip(-257, 257) + 257
    ]
    score = np.zeros(planes.shape[1:], np.int16)
    for plane, step in zip(planes, map(_step, np.abs(np.fft.fft(counts)))):
        if step > 1:
            score += np.abs(plane - (plane + step // 2) // step * step)
    score = score.T if "t" in turn else score
    return score[:: -1 if "y" in turn else 1, :: -1 if "x" in turn else 1].astype(float)
