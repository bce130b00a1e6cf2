import numpy as np
import pytest

from splicelib.datasets import camera, collections, demo, synthesis
from splicelib.datasets.collections import Source, Thing
from splicelib.fused import composites, pasting, pool, subtle
from splicelib.fused.pool import Pool


@pytest.fixture(scope="module")
def photos(web_root):
    return Pool({name: (1, own) for name, own in collections.find(web_root).items()})


KINDS = composites.KINDS | subtle.KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_a_composite_depends_on_its_seed_alone(kind, photos):
    make = KINDS[kind][1]
    made = [make(photos, np.random.default_rng(seed)) for seed in (1, *range(1, 9))]
    assert all(map(np.array_equal, *made[:2], strict=True)) and not np.array_equal(
        made[1][0], made[2][0]
    )
    for image, mask in made:
        assert (image.dtype, mask.dtype, image.shape) == (np.uint8, bool, (*mask.shape, 3))
    spliced = np.mean([mask.any() for _, mask in made])
    assert spliced == 0 if kind in ("genuine", "untouched", "screenshots") else spliced > 0.5


def test_a_mask_covers_what_was_pasted_and_nothing_else(monkeypatch):
    """The host is red, and the only photo with an outline is blue."""
    shape = synthesis.blob((300, 400), np.random.default_rng(0))
    red, blue = (np.full((300, 400, 3), colour, np.uint8) for colour in ((250, 0, 0), (0, 0, 250)))
    donor = Source("blue", blue, lambda size: [Thing("object", shape)])
    two = Pool({"hosts": (1, [Source("red", red)]), "donors": (1e-9, [donor])})
    monkeypatch.setattr(composites, "matched", lambda pixels, *colours: pixels)
    monkeypatch.setattr(composites, "finished", lambda image, mask, rng: (image, mask))
    monkeypatch.setattr(camera, "shoot", lambda image, rng: image)
    for seed in range(8):
        image, mask = composites.objects(two, np.random.default_rng(seed))
        assert mask.any() and np.mean((image[..., 2] > 125) != mask) < 0.002


@pytest.mark.parametrize("kind", ["repasted", "companions", "grafts"])
def test_a_subtle_mask_covers_what_was_pasted_and_nothing_else(kind, monkeypatch):
    """The photos are red, and a piece turns blue as its colours are changed."""
    shape = synthesis.blob((300, 400), np.random.default_rng(0))
    red = np.full((300, 400, 3), (250, 0, 0), np.uint8)
    two = Pool(
        {"red": (1, [Source(name, red, lambda _: [Thing("object", shape)]) for name in "ab"])}
    )
    for name in ("matched", "_relit"):
        monkeypatch.setattr(subtle, name, lambda pixels, *_: 0 * pixels + np.uint8([0, 0, 250]))
    monkeypatch.setattr(subtle, "_posted", lambda image, mask, rng: (image, mask))
    monkeypatch.setattr(camera, "shoot", lambda image, rng: image)
    made = [subtle.KINDS[kind][1](two, np.random.default_rng(seed)) for seed in range(8)]
    assert sum(mask.any() for _, mask in made) >= 6
    assert all(np.mean((image[..., 2] >= 125) != mask) < 0.002 for image, mask in made)


def test_a_brushed_edge_fades_inwards_and_no_further_than_asked(rng):
    disc = np.hypot(*(np.mgrid[:101, :101] - 50))
    piece = pasting.Piece(np.full((101, 101, 3), 255, np.uint8), disc < 40)
    black, centre = np.zeros_like(piece.pixels), np.array([50, 50])
    crisp, soft = (
        np.mean([subtle.brushed(black, piece, centre, n, rng)[0][..., 0] for _ in range(8)], 0)
        for n in (0, 12)
    )
    assert crisp[disc < 36].min() == soft[disc < 24].min() == 255
    assert soft[(disc > 34) & (disc < 36)].mean() < 250 and not soft[disc > 42].any()


def test_a_side_that_the_frame_cut_off_stays_outside_the_hosts_frame(rng):
    bust = np.zeros((200, 300), bool)
    bust[80:, 100:200] = True
    for _ in range(40):
        scale, centre = composites.place(bust, np.zeros((400, 500), bool), rng.random() < 0.5, rng)
        assert centre[0] + scale * 60 >= 400


def test_the_head_is_the_disc_at_the_top_and_not_the_wider_body():
    y, x = np.mgrid[:300, :200]
    person = (np.hypot(y - 50, x - 90) < 20) | ((y > 68) & (abs(x - 100) < 50))
    centre, radius = pasting.head(person)
    assert [*centre, radius] == pytest.approx([50, 90, 20], abs=3)


def test_colours_move_by_their_share(rng):
    dark, light = (rng.normal(mean, 9, (64, 64, 3)).astype(np.uint8) for mean in (60, 180))
    moved = pasting.matched(dark, pasting.colours(dark), pasting.colours(light), 0.25)
    assert moved.mean() == pytest.approx(90, abs=1) and moved.std() == pytest.approx(9, abs=0.5)


def test_a_lookalike_is_another_crop_of_the_same_photo(monkeypatch, rng):
    names = "coffee.png", "rocket.jpg", "chelsea.png"
    crops = [Source(name, demo.photo(name)[:, x:]) for name in names for x in (0, 60)]
    monkeypatch.setattr(pool, "NEIGHBOURS", 1)
    found = Pool({"demo": (1, crops)})
    assert [found.pick(rng, like=index) for index in range(6)] == [1, 0, 3, 2, 5, 4]
