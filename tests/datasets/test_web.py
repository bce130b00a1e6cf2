import pytest

from splicelib.datasets import collections, web
from splicelib.fused.pasting import extent


@pytest.mark.parametrize(
    ("name", "index", "kinds", "centre", "size"),
    [
        ("ECSSD", 0, ["object"], (66, 72), (92, 44)),
        ("Clothing Co-Parsing", 0, ["person"], (66, 72), (92, 44)),
        ("Human Segmentation", 0, ["person"], (66, 72), (92, 44)),  # stored at half the size
        ("BSDS500", 0, ["object", "backdrop"], (55, 72), (70, 44)),
        ("COCO", 0, ["person"], (50, 50), (40, 60)),
        ("COCO", 1, ["object"], (70, 72), (28, 72)),  # in YOLO's format
    ],
)
def test_an_outline_lies_where_its_file_says(web_root, name, index, kinds, centre, size):
    image, things = collections.find(web_root)[name][index].read()
    assert [thing.kind for thing in things] == kinds and things[0].mask.shape == image.shape[:2]
    found = extent(things[0].mask)
    assert [*found[0], *found[1]] == pytest.approx([*centre, *size], abs=1.01)


def test_a_photo_in_two_excerpts_of_coco_counts_once(web_root):
    assert [int(source.name) for source in collections.find(web_root)["COCO"]] == [7, 8]


def test_a_forgery_with_no_mask_is_not_taken_for_genuine(web_root):
    samples, unmasked = web.imd2020(web_root)
    assert [(s.name, s.has_mask) for s in samples] == [("a_0", True), ("a_orig", False)]
    assert [sample.name for sample in unmasked] == ["b_0"]


def test_no_camera_is_in_both_halves(web_root):
    train, test = ({s.name.split("/")[1] for s in half} for half in web.cameras(web_root))
    assert train and test and train.isdisjoint(test) and len(train | test) == 4
