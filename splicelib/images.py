"""The one way a photo or a mask is read."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from splicelib import InputError

pillow_heif.register_heif_opener()

MAX_PIXELS = 120_000_000
MIN_SIDE = 64  # one SGN patch: the least that a method can judge
SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg"}
    | {".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
# Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "HEIF", "AVIF", "BMP", "GIF", "PPM")
_FILTERS = threading.Lock()  # warning filters are shared by all threads

File = str | PathLike[str]
Photo = File | NDArray


class UnreadableError(InputError):
    """One file cannot be used. Others in the same folder may be fine."""


@contextmanager
def opened(path: File) -> Iterator[Image.Image]:
    """Open a picture, whatever its extension says, and name the cause if reading it fails."""
    too_large = UnreadableError(
        f"{path}: larger than the limit of {MAX_PIXELS // 10**6} megapixels"
    )
    try:
        with open(path, "rb") as file:
            with _FILTERS, warnings.catch_warnings(action="ignore"):  # of Pillow's own size limit
                picture = Image.open(file, formats=_FORMATS)
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield picture
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        empty = Path(path).stat().st_size == 0
        cause = "the file is empty" if empty else "not an image, or cut off or damaged"
        raise UnreadableError(f"{path}: {cause}") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or f"cut off or damaged ({error})".replace(
            "\n", ""
        )
        raise UnreadableError(f"{path}: {cause}") from None


def _decode(path: File) -> Image.Image:
    with opened(path) as picture:
        picture.load()
        ImageOps.exif_transpose(picture, in_place=True)
    return picture


def _flatten(picture: Image.Image, background: str) -> NDArray:
    """Return RGB pixels, with ``background`` showing through what is transparent."""
    if picture.has_transparency_data:
        canvas = Image.new("RGBA", picture.size, background)
        picture = Image.alpha_composite(canvas, picture.convert("RGBA"))
    return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def read_image(path: File) -> NDArray:
    """Return the pixels that a viewer shows, as ``uint8`` of shape (height, width, 3)."""
    picture = _decode(path)
    if picture.mode == "F" or (picture.mode == "I" and picture.format == "TIFF"):
        raise UnreadableError(
            f"{path}: signed or 32-bit pixels have no set white; save 8 or 16 bits"
        )
    if picture.mode.startswith("I"):  # 16-bit grey, which Pillow would clip and not scale
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.mode == "CMYK" and (profile := picture.info.get("icc_profile")):
        try:
            inks, screen = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, inks, screen, outputMode="RGB") or picture
        except ImageCms.PyCMSError as error:
            raise UnreadableError(f"{path}: its colour profile is damaged ({error})") from None
    return _flatten(picture, "white")


def read_mask(path: File) -> NDArray:
    """Return a boolean mask, True where the file is bright. It may hold 0/1 or 0/255."""
    picture = _decode(path)
    if picture.mode[0] in "IF" or (picture.mode == "L" and not picture.has_transparency_data):
        levels = np.asarray(picture)
    else:
        levels = np.maximum.reduce(list(_flatten(picture, "black").transpose(2, 0, 1)))
    top = levels.max()
    if 1 < top < 128 and len(np.unique(levels)) > 2:
        raise UnreadableError(
            f"{path}: several dark levels (up to {top}); a mask holds 0/1 or 0/255"
        )
    if top == 0 and picture.has_transparency_data and np.ptp(_flatten(picture, "white")):
        raise UnreadableError(f"{path}: black on transparent; paint the spliced region white")
    return levels > top / 2


def as_image(photo: Photo) -> NDArray:
    """Return the pixels of a file, or check that an array is an image."""
    if isinstance(photo, str | PathLike):
        return read_image(photo)
    image = np.asarray(photo)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(f"an image is uint8 (height, width, 3), not {image.dtype} {image.shape}")
    if image.size > 3 * MAX_PIXELS:
        raise InputError(f"the image is larger than the limit of {MAX_PIXELS // 10**6} megapixels")
    return np.require(image, requirements=["C", "W"])


def judgeable(photo: Photo) -> NDArray:
    """Return a photo's pixels if there are enough for a method to judge."""
    image = as_image(photo)
    if min(image.shape[:2]) < MIN_SIDE:
        name = photo if isinstance(photo, str | PathLike) else "the image"
        size = f"{image.shape[1]}×{image.shape[0]}"
        raise UnreadableError(f"{name}: too small at {size}; each side needs {MIN_SIDE} pixels")
    return image


def photos_in(folder: Path, pattern: str = "*") -> list[Path]:
    """Return the image files that match, in order, without hidden files and folders."""
    return sorted(
        path
        for path in folder.glob(pattern)
        if path.suffix.lower() in SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def resize(
    array: NDArray, height: int, width: int, method: Image.Resampling = Image.Resampling.BILINEAR
) -> NDArray:
    """Resample an image or a ``float32`` map, averaging where it shrinks."""
    return np.array(Image.fromarray(array).resize((width, height), method))


def encode(array: NDArray, format: str = "PNG", **options: Any) -> bytes:
    """Return the bytes of an image file."""
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, format, **options)
    return buffer.getvalue()


def recompress(image: NDArray, quality: int, **options: Any) -> NDArray:
    """Return an image as it looks after being saved as a JPEG."""
    return np.array(Image.open(io.BytesIO(encode(image, "JPEG", quality=quality, **options))))


def luma(image: NDArray) -> NDArray:
    """Return the Y of BT.601 video, from 16 to 235, unrounded."""
    weights = np.array([65.481, 128.553, 24.966]) / 255
    return 16 + image.astype(float) @ weights
