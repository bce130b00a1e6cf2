import numpy as np
import pytest
from conftest import save

from splicelib import datasets, metrics
from splicelib.datasets import checks
from splicelib.datasets.splits import split
from splicelib.experiments import plan
from splicelib.experiments.fused_data import Photos
from splicelib.images import read_image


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


@pytest.mark.parametrize(
    ("spliced", "masks", "authentic"),
    [
        ("casia1/Sp", "casia1/masks", "casia1/Au"),
        ("casia1/Tp/Sp", "casia1/CASIA 1.0 groundtruth/Sp", "casia1/Au/Au"),
        ("CASIA 1.0 dataset/Modified Tp/Tp/Sp", "CASIA 1.0 groundtruth/Sp", "CASIA 1.0 dataset/Au"),
        ("CASIA1/Sp", "casia1groundtruth-master/CASIA 1.0 groundtruth/Sp", "CASIA1/Au"),
    ],
)
def test_casia_as_published_less_its_splice_with_no_mask(
    tmp_path, photo, spliced, masks, authentic
):
    good, bare = "Sp_D_CND_A_pla0005_pla0023_0281", "Sp_D_NRN_A_cha0011_sec0011_0542"
    mask = np.pad(np.ones((16, 48), bool), 40)
    for name in (good, bare, "Sp_S_NNN_A_pla0005_pla0005_0001"):
        save(tmp_path / spliced / f"{name}.jpg", photo)
    for decoy in ("Original Tp/Tp/Sp", "Samples/Sp", "Tp/CM"):
        save(tmp_path / spliced.split("/")[0] / decoy / "Sp_D_NNN_A_a1_a2_0002.jpg", photo)
    save(tmp_path / masks / f"{good}_gt.png", mask)
    save(tmp_path / authentic / "Au_pla_0005.jpg", photo)
    first, second = datasets.find("casia", tmp_path)
    assert (first.name, first.sources, second.sources) == (
        good,
        ("pla0005", "pla0023"),
        ("pla0005",),
    )
    assert np.array_equal(first.mask, mask)
    report = {line: problems for line, problems in checks.report(tmp_path) if "CASIA" in line}
    assert [line.split("; ")[-1] for line in report] == [f"left out for want of a mask: {bare}"]
    assert not any(report.values())


def test_the_digest_follows_pixels_not_files(little_columbia):
    before = datasets.digest(datasets.load("columbia", little_columbia))
    path = next(little_columbia.rglob("*.tif"))
    image = read_image(path)
    save(path, image, compression="tiff_lzw")
    assert datasets.digest(datasets.load("columbia", little_columbia)) == before
    image[0, 0, 0] ^= 1
    save(path, image)
    assert datasets.digest(datasets.load("columbia", little_columbia)) != before


def test_a_splice_with_no_mask_does_not_stop_the_paper_profile(little_columbia, photo, capsys):
    casia, mask = little_columbia / "casia1", np.pad(np.ones((16, 48), bool), 40)
    photos = Photos(little_columbia)
    save(casia / "Sp" / "Sp_D_NNN_A_a1_a2_0001.jpg", photo)
    assert "CASIA 1" in photos.absent()  # with no mask at all, it is not there
    save(casia / "masks" / "Sp_D_NNN_A_a1_a2_0001_gt.png", mask)
    before = photos.digest()
    save(casia / "Sp" / "Sp_D_NNN_A_a1_a2_0002.jpg", photo)
    assert "CASIA 1" not in photos.absent() and photos.digest() == before
    plan.digests(little_columbia, "fused")
    assert "left out for want of a mask: Sp_D_NNN_A_a1_a2_0002" in capsys.readouterr().out
