"""DCT (Ye et al., 2007): blocks that do not fit the photo's JPEG quantisation steps."""

import shutil
import tempfile
from os import PathLike
from pathlib import Path

import jpeglib
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from scipy import ndimage

from splicelib.images import File, Photo, judgeable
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
        steps = jpeg.qt[jpeg.quant_tbl_no[0]][FREQUENCIES].astype(np.int16)
        return jpeg.Y[..., *FREQUENCIES] * steps


def _smooth(values: NDArray, sigma: float) -> NDArray:
    return ndimage.gaussian_filter1d(values, sigma, mode="constant", radius=25)


def _minima(values: NDArray) -> NDArray:
    """Return where the local minima start. A plateau counts once, and the ends count."""
    starts = np.flatnonzero(np.diff(values, prepend=np.nan))
    level = np.pad(values[starts], 1, constant_values=np.inf)
    return starts[(level[1:-1] < level[:-2]) & (level[1:-1] < level[2:])]


def _step(histogram: NDArray) -> int:
    """Estimate a quantisation step from the peaks that it puts in a histogram's spectrum."""
    spectrum = np.abs(np.fft.fft(histogram))
    smooth = _smooth(spectrum, 3)
    valleys = _minima(smooth)
    valleys = valleys[valleys > _minima(-smooth)[0]] + 1
    if not len(valleys) or 2 * valleys[0] >= 0.8 * len(spectrum):
        return 0
    bend = _smooth(np.diff(spectrum[valleys[0] - 1 : -valleys[0]], 2), 5)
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
                stored = _from_jpeg(photo)
    coefficients = _from_pixels(image) if stored is None else stored
    score = np.zeros(coefficients.shape[:2])
    for values in np.ascontiguousarray(np.moveaxis(coefficients, 2, 0)):
        histogram = np.bincount(values.clip(-257, 257).ravel() + 257, minlength=515)[1:-1]
        if (step := _step(histogram)) > 1:
            remainder = values - values // step * step
            score += np.minimum(remainder, step - remainder)
    score = score.T if "t" in turn else score
    return score[:: -1 if "y" in turn else 1, :: -1 if "x" in turn else 1]
