import pytest
from conftest import save
from typer.testing import CliRunner

from splicelib.cli import app
from splicelib.datasets import Sample, checks, demo
from splicelib.images import read_image


def test_real_data_passes_the_check(root):
    result = CliRunner().invoke(app, ["data", "check", str(root)])
    assert result.exit_code == 0 and "Columbia: 180 spliced" in result.output


def test_the_check_counts_the_repositories_photos(web_root, little_columbia):
    (little_columbia / "web").mkdir()
    (little_columbia / "web/BSDS500").symlink_to(web_root / "web/BSDS500")
    (line,) = [line for line, _ in checks.report(little_columbia) if line.startswith("web/")]
    assert "BSDS500 1," in line and "ECSSD missing" in line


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


def test_an_empty_web_folder_is_no_dataset(tmp_path):
    (tmp_path / "web").mkdir()
    problems = [problem for _, found in checks.report(tmp_path) for problem in found]
    assert len(problems) == 1 and problems[0].startswith("no dataset under")
