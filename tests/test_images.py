import struct
import zlib

import numpy as np
import pytest
from conftest import save
from PIL import Image, ImageOps

from splicelib import InputError
from splicelib.images import as_image, judgeable, read_image, read_mask


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("A.TIF", {"compression": "tiff_lzw"}),
        ("a.webp", {"lossless": True}),
        ("a.bmp", {}),
        ("really a png.jpg", {"format": "PNG"}),
        ("写真 صورة é.png", {}),
    ],
)
def test_lossless_files_give_their_pixels(tmp_path, photo, name, options):
    assert np.array_equal(read_image(save(tmp_path / name, photo, **options)), photo)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.jpg", "CMYK", {}),
        ("a.tif", "CMYK", {}),
        ("a.heic", "RGB", {}),
    ],
)
def test_lossy_and_cmyk_files_look_the_same(tmp_path, photo, name, mode, options):
    Image.fromarray(photo).convert(mode).save(tmp_path / name, **options)
    assert np.abs(read_image(tmp_path / name).astype(int) - photo).mean() < 5


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "jpg", "heic"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation_is_applied_once(tmp_path, photo, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(tmp_path / f"a.{suffix}", np.rot90(photo, turns), exif=exif.tobytes())
    assert np.abs(read_image(path).astype(int) - photo).mean() < 5


def test_grey_palette_and_16_bit(tmp_path, photo):
    grey = photo[..., 1]
    for name, array in (
        ("8.png", grey),
        ("16.png", grey * np.uint16(257)),
        ("16.tif", grey * np.uint16(257)),
    ):
        assert np.array_equal(read_image(save(tmp_path / name, array)), np.dstack([grey] * 3))
    palette = Image.fromarray(photo).quantize(64)
    palette.save(tmp_path / "p.png")
    assert np.array_equal(read_image(tmp_path / "p.png"), palette.convert("RGB"))


def test_hidden_pixels_do_not_show(tmp_path, photo):
    alpha = np.full(photo.shape[:2], 255, np.uint8)
    alpha[:10] = 0
    image = read_image(save(tmp_path / "a.png", np.dstack([photo, alpha])))
    assert (image[:10] == 255).all() and np.array_equal(image[10:], photo[10:])


@pytest.mark.parametrize(
    "white", [np.uint8(1), np.uint8(255), np.uint16(1), np.uint16(65535), True]
)
def test_masks_of_any_depth(tmp_path, rng, white):
    mask = rng.random((20, 30)) < 0.3
    assert np.array_equal(read_mask(save(tmp_path / "m.png", mask * white)), mask)


@pytest.mark.parametrize("colour", [(1, 1, 1), (255, 255, 255), (128, 0, 0), (255, 255, 255, 255)])
def test_masks_in_colour(tmp_path, rng, colour):
    mask = rng.random((20, 30)) < 0.3
    assert np.array_equal(
        read_mask(save(tmp_path / "m.png", mask[..., None] * np.uint8(colour))), mask
    )


def test_ambiguous_masks_are_refused(tmp_path):
    with pytest.raises(InputError, match="several dark levels"):
        read_mask(save(tmp_path / "m.png", np.uint8([[0, 1, 2]])))
    with pytest.raises(InputError, match="black on transparent"):
        read_mask(save(tmp_path / "m.png", np.uint8([[[0, 0, 0, 255], [0, 0, 0, 0]]])))


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "webp", "heic"])
def test_a_cut_off_file_is_named(tmp_path, photo, suffix):
    path = save(tmp_path / f"half.{suffix}", photo)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=r"half.*cut off"):
        read_image(path)


def test_empty_missing_small_and_wrong_input(tmp_path, photo):
    (tmp_path / "empty.jpg").touch()
    cases = {
        "is empty": tmp_path / "empty.jpg",
        "No such file": tmp_path / "gone.jpg",
        "too small": save(tmp_path / "thumb.png", photo[:20]),
        "uint8": photo / 255,
    }
    for cause, given in cases.items():
        with pytest.raises(InputError, match=cause):
            judgeable(given)


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_photo_is_refused_from_its_header(tmp_path, photo, side):
    blob = bytearray(save(tmp_path / "a.png", photo).read_bytes())
    blob[16:24] = struct.pack(">II", side, side)
    blob[29:33] = struct.pack(">I", zlib.crc32(blob[12:29]))
    (tmp_path / "a.png").write_bytes(blob)
    with pytest.raises(InputError, match="limit of 120 megapixels"):
        read_image(tmp_path / "a.png")


def test_a_mirrored_read_only_view_is_an_image(photo):
    view = np.asarray(Image.fromarray(photo))[:, ::-1]
    assert np.array_equal(as_image(view), ImageOps.mirror(Image.fromarray(photo)))
