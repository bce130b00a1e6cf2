import numpy as np
import pytest
from conftest import save
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from splicelib import InputError, blocks, checks, datasets, demo, metrics, synthesis
from splicelib.cli import app
from splicelib.datasets import Sample
from splicelib.images import read_image
from splicelib.splits import split


def test_columbia_has_its_published_statistics(root):
    masks = [sample.mask for sample in datasets.load("columbia", root)]
    assert len(masks) == 180
    assert np.mean([mask.mean() for mask in masks]) == pytest.approx(0.264, abs=1e-3)
    assert np.mean([metrics.f1(m, np.ones_like(m)) for m in masks]) == pytest.approx(
        0.409, abs=1e-3
    )
    assert not datasets.load("columbia", root, authentic=True)[0].mask.any()


def test_black_is_spliced_in_carvalho_and_nc2016(root):
    names = {sample.name: sample for sample in datasets.find("nc2016", root)}
    assert "NC2016_1893" not in names  # a removal
    for sample in (names["NC2016_2564"], datasets.load("carvalho", root)[0]):
        assert 0 < sample.mask.mean() < 0.5


def test_the_nc2016_table_selects_288_splices_of_36_bases(root, tmp_path):
    table = "NC2016_Test0613/reference/manipulation/NC2016-manipulation-ref.csv"
    rows = [line.split("|") for line in (root / table).read_text().splitlines()]
    (tmp_path / table).parent.mkdir(parents=True)
    quoted = "".join("|".join(f'"{cell}"' for cell in row) + "\r\n" for row in rows)
    (tmp_path / table).write_bytes(quoted.encode("utf-8-sig"))
    (tmp_path / "NC2016_Test0613/probe").mkdir()
    for row in rows[1:]:
        (tmp_path / "NC2016_Test0613" / row[2]).touch()
    samples = datasets.load("nc2016", tmp_path)
    assert (len(samples), len({sample.sources for sample in samples})) == (288, 36)
    shares = [len(part) / 288 for part in split(samples, "grouped")]
    assert shares == pytest.approx([0.65, 0.10, 0.25], abs=0.02)


def test_real_data_passes_the_check(root):
    result = CliRunner().invoke(app, ["data", "check", str(root)])
    assert result.exit_code == 0 and "Columbia: 180 spliced" in result.output


def test_columbia_splits(root):
    samples = datasets.load("columbia", root)
    assert [len(part) for part in split(samples)] == [117, 18, 45]
    turns = [split(samples, "grouped", turn=turn) for turn in range(6)]
    assert all([len(part) for part in parts] == [120, 30, 30] for parts in turns)
    assert len({sample.sources for parts in turns for sample in parts.test}) == 6


def test_casia_keeps_a_source_photo_with_its_splices(root):
    parts = split(datasets.find("casia", root), "grouped")
    train, validation, test = ({source for s in part for source in s.sources} for part in parts)
    assert not train & test and not validation & test and not train & validation
    authentic = {source for part in parts for s in part if not s.truth for source in s.sources}
    assert any(s.truth and authentic & set(s.sources) for s in parts.test)


@given(
    st.lists(st.integers(0, 12), min_size=3).filter(lambda g: len(set(g)) > 2), st.integers(0, 9)
)
def test_a_split_is_a_partition_whatever_the_order(groups, seed):
    samples = [Sample(f"{i:03}", "", sources=(str(group),)) for i, group in enumerate(groups)]
    parts = split(samples, "grouped", seed)
    assert all(parts) and sorted(s.name for part in parts for s in part) == [
        s.name for s in samples
    ]
    assert sum(len({s.sources for s in part}) for part in parts) == len(set(groups))
    assert parts == split(samples[::-1], "grouped", seed)


@pytest.mark.parametrize("fault", ["inverted", "no mask", "no photo", "wrong size"])
def test_the_check_names_the_cause(little_columbia, fault):
    def check():
        return CliRunner().invoke(app, ["data", "check", str(little_columbia)])

    assert check().exit_code == 0 and "168 of the 180 splices are missing" in check().output
    masks = sorted(little_columbia.rglob("*_edgemask.jpg"))
    if fault == "inverted":
        for path in masks:
            save(path, read_image(path)[..., [1, 0, 2]])
    elif fault == "wrong size":
        save(masks[0], read_image(masks[0])[:-8])
    else:
        (masks[0] if fault == "no mask" else next(little_columbia.rglob("*.tif"))).unlink()
    assert check().exit_code == 1 and fault in check().output


def test_one_inverted_mask_among_good_ones_is_named():
    samples = demo.split().test[:5]
    bad = Sample("bad", samples[1].image, ~samples[1].mask)
    assert [problem[:4] for problem in checks.problems([*samples, bad])] == ["bad:"]


def test_a_folder_is_paired_by_stem_not_by_order(tmp_path, photo):
    for i, stem in enumerate(["10", "9"]):
        save(tmp_path / "images" / f"{stem}.JPG", photo)
        save(tmp_path / "masks" / f"{stem}.png", np.full(photo.shape[:2], bool(i)))
    (tmp_path / "images" / "._9.jpg").write_bytes(b"macOS litter")
    assert {s.name: s.mask.all() for s in datasets.load_folder(tmp_path)} == {
        "10": False,
        "9": True,
    }
    (tmp_path / "masks" / "9.png").rename(tmp_path / "masks" / "9_gt.png")
    with pytest.raises(InputError, match="9.JPG has no mask.*9_gt.png has no photo"):
        datasets.load_folder(tmp_path)


def test_the_digest_follows_pixels_not_files(little_columbia):
    before = datasets.digest(datasets.load("columbia", little_columbia))
    path = next(little_columbia.rglob("*.tif"))
    image = read_image(path)
    save(path, image, compression="tiff_lzw")
    assert datasets.digest(datasets.load("columbia", little_columbia)) == before
    image[0, 0, 0] ^= 1
    save(path, image)
    assert datasets.digest(datasets.load("columbia", little_columbia)) != before


def test_the_grey_set_is_used_when_present_and_labelled_by_folder(tmp_path, rng):
    assert blocks.source(tmp_path) == "stand-in"
    pixels = rng.integers(256, size=(3, 128, 128), dtype=np.uint8)
    for name, block in zip(["Au-S/SP_1", "Au-TT-H/x", "Sp-SS-O/AU_1"], pixels):
        save(tmp_path / "ImSpliceDataset" / f"{name}.bmp", block)
    found = blocks.load(tmp_path)
    assert blocks.source(tmp_path) == "grey" and found.spliced.tolist() == [False, False, True]
    assert np.array_equal(found.pixels, pixels)


def test_edge_strength_does_not_give_the_stand_in_away(root):
    from sklearn.metrics import roc_auc_score

    found = blocks.cut(datasets.load("columbia", root))
    assert ((~found.spliced).sum(), found.spliced.sum()) == (933, 912)
    assert abs(roc_auc_score(found.spliced, blocks.edge_strength(found.pixels)) - 0.5) < 0.03


@pytest.mark.parametrize(("scale", "feather"), [(1, 0), (2, 0), (1, 1)])
def test_a_splice_lands_where_its_mask_says(scale, feather):
    host, donor = np.zeros((100, 120, 3), np.uint8), np.full((60, 60, 3), 200, np.uint8)
    region = np.zeros((60, 60), bool)
    region[10:30, 20:50] = True
    image, mask = synthesis.splice(host, donor, region, (40, 70), scale, feather)
    assert mask.sum() == pytest.approx(600 * scale**2, rel=0.02)
    assert np.mean(np.nonzero(mask), 1) == pytest.approx([39.5, 69.5])
    assert (image[mask] >= 100).all() and (image[~mask] <= 100).all() and not host.any()
    assert (len(np.unique(image)) > 2) == bool(feather)
