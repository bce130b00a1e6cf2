import csv
import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import torch
from huggingface_hub.constants import HF_HUB_CACHE
from hypothesis import settings
from PIL import Image
from scipy.io import savemat

from splicelib.datasets import demo
from splicelib.datasets.blocks import Blocks
from splicelib.methods import trained
from splicelib.runtime import devices, files
from splicelib.sgn import SGN

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """Start the longest test at once. Begun late, it would keep one worker busy after the rest."""
    items.sort(key=lambda item: not item.get_closest_marker("longest"))


def need(available, reason):
    """Skip for want of something, except in CI, where everything must be there."""
    if not available:
        (pytest.fail if os.environ.get("SPLICELIB_STRICT") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def root():
    need(os.environ.get("SPLICELIB_DATA"), "SPLICELIB_DATA is unset, so there is no real data")
    return Path(os.environ["SPLICELIB_DATA"])


@pytest.fixture(autouse=True)
def same_first_weights():
    """Left alone, torch would give a new layer other weights in every run of a test."""
    torch.manual_seed(0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def photo():
    return np.ascontiguousarray(demo.photo("chelsea.png")[60:156, 120:248])


@pytest.fixture
def float32():
    with devices.reference():
        yield


@pytest.fixture(scope="session")
def batch():
    return [tensor[6:16] for tensor in SGN.examples(*demo.split().train[0].read())]


def demo_model(method="sgn"):
    return trained.load(files.WEIGHTS / f"{method}-demo.safetensors")


def save(path, array, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".heic":
        pillow_heif.from_pillow(Image.fromarray(array)).save(path, **options)
    else:
        Image.fromarray(array).save(path, **options)
    return path


def tagged(orientation):
    """Return EXIF that holds an orientation."""
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


def table(out):
    """Return the rows of the ``results.csv`` that ``locate`` wrote."""
    with (out / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def small_splices(count, size=(64, 128)):
    """Yield demo splices, cropped across the border of the pasted region."""
    for sample in demo.split().train[:count]:
        image, mask = sample.read()
        y = int(np.nonzero(mask)[0].mean()) - size[0] // 2
        x = max(np.flatnonzero(mask[y + size[0] // 2])[0] - size[1] * 2 // 3, 0)
        at = np.s_[y : y + size[0], x : x + size[1]]
        yield image[at], mask[at] & (np.arange(size[1]) > size[1] // 2)


@pytest.fixture
def little_columbia(tmp_path):
    """Return a data root with 12 small splices from 6 camera pairs, in Columbia's layout."""
    folder = tmp_path / "root" / "columbia" / "4cam_splc"
    for i, (image, mask) in enumerate(small_splices(12)):
        name = f"camera{i % 6}_other_sub_{i:02}"
        save(folder / f"{name}.tif", image)
        colours = np.where(mask[..., None], (0, 200, 0), (255, 0, 0)).astype(np.uint8)
        save(folder / "edgemask" / f"{name}_edgemask.jpg", colours, quality=95)
    return tmp_path / "root"


@pytest.fixture(scope="session")
def data():
    """Return grey blocks of noise, a little stronger in the spliced ones."""
    rng = np.random.default_rng(0)
    spliced = np.arange(72) % 2 == 1
    pixels = rng.normal(128, (3 + 0.35 * spliced)[:, None, None], (72, 24, 24)).astype(np.uint8)
    return Blocks(pixels, spliced, np.arange(72) // 4)


def python(*arguments, cwd, **variables):
    """Run a module as a user would, with no data root unless one is given."""
    path = os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]
    environment = {k: v for k, v in os.environ.items() if k != "SPLICELIB_DATA"} | {"PATH": path}
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, encoding="utf-8"
    )


def edited_checkout(folder, *edits):
    """Copy the library, the notebooks and the figures, and make each (file, old, new) edit."""
    for name in ("splicelib", "notebooks", "figures"):
        shutil.copytree(files.SHIPPED / name, folder / name)
    (folder / "data").symlink_to(files.SHIPPED / "data")
    for name, old, new in edits:
        source = (folder / name).read_text("utf-8")
        assert source.count(old) == 1, (name, old)
        (folder / name).write_text(source.replace(old, new), "utf-8")
    return {
        "cwd": folder,
        "PYTHONPATH": str(folder),
        "XDG_CACHE_HOME": str(folder / "cache"),
        "HF_HUB_CACHE": HF_HUB_CACHE,
    }


@pytest.fixture(scope="session")
def web_root(tmp_path_factory):
    """Return a data root with a few small photos of every set that the fused model needs."""
    root, splices = tmp_path_factory.mktemp("root"), list(small_splices(12, (112, 144)))
    photos, web = (image for image, _ in itertools.cycle(splices)), root / "web"
    person = np.zeros((112, 144), bool)
    person[20:40, 62:82] = person[40:, 50:94] = True
    for i, (image, mask) in enumerate(splices[:4]):
        name, colours = (
            f"camera{i}_other_sub_01",
            np.where(mask[..., None], (0, 200, 0), (255, 0, 0)),
        )
        save(root / "columbia/4cam_splc" / f"{name}.tif", image)
        save(root / "columbia/4cam_splc/edgemask" / f"{name}_edgemask.jpg", colours.astype("u1"))
        save(root / "columbia/4cam_auth" / f"{i}.tif", next(photos))
        save(root / "casia1" / f"Sp_D_NNN_A_a{i}_b{i}_0001.jpg", image)
        save(root / "casia1" / f"Sp_D_NNN_A_a{i}_b{i}_0001_gt.png", mask)
        for path in (
            f"casia1/Au_a_{i}.jpg",
            f"photos/{i}.png",
            f"web/imagenet-sample-images/{i}.JPEG",
        ):
            save(root / path, next(photos))
        save(web / "digicam_corpus" / f"Make/Model {i + 2}/DCIM/{i}.JPG", next(photos))
        save(web / f"U2Net-ECSSD-Evaluation/data/ECSSD/images/{i}.jpg", next(photos))
        save(web / f"U2Net-ECSSD-Evaluation/data/ECSSD/ground_truth_mask/{i}.png", person)
    save(web / "Human-Segmentation-Dataset/Training_Images/1.jpg", next(photos))
    save(web / "Human-Segmentation-Dataset/Ground_Truth/1.png", person[::2, ::2])
    regions = np.where(np.indices(person.shape)[0] < 15, 1, 2) + (
        person & (np.arange(112)[:, None] < 90)
    )
    drawn = [
        {"Segmentation": regions},
        {"Segmentation": np.arange(112 * 144).reshape(112, 144) % 9 + 1},
    ]
    for photo, truth, content in (
        (
            "clothing-co-parsing/photos/1.jpg",
            "clothing-co-parsing/annotations/pixel-level/1.mat",
            {"groundtruth": 7 * person},
        ),
        (
            "BSDS500/BSDS500/data/images/val/1.jpg",
            "BSDS500/BSDS500/data/groundTruth/val/1.mat",
            {"groundTruth": np.array(drawn, object)},
        ),
    ):
        save(web / photo, next(photos))
        (web / truth).parent.mkdir(parents=True)
        savemat(web / truth, content)
    for path in (
        "COCO_Tiny/val2017/000000000007",
        "COCO-MINI/val2017/000000000007",
        "coco128_yolo/images/val2017/000000000008",
    ):
        save(web / f"{path}.jpg", next(photos))
    box = {"image_id": 7, "iscrowd": 0, "area": 2400, "category_id": 1}
    box["segmentation"] = [[20, 30, 80, 30, 80, 70, 20, 70]]
    coco = {"images": [{"id": 7, "width": 144, "height": 112}], "annotations": [box]}
    files.write(web / "COCO_Tiny/annotations/instances_val2017.json", json.dumps(coco).encode())
    yolo = web / "coco128_yolo/instance_segmentation/labels/val2017/000000000008.txt"
    files.write(yolo, b"16 0.25 0.5 0.75 0.5 0.75 0.75 0.25 0.75\n")
    (image, mask), imd = splices[5], web / "image-forgery-scanner/dataset/imd2020/images"
    for path, array in {
        imd / "tampered/a_0.jpg": image,
        imd / "tampered/b_0.jpg": image,
        imd / "mask/a_0_mask.png": mask,
        imd / "mask/c_0_mask.png": mask,
        imd / "orig/a_orig.jpg": next(photos),
        web / "DeepHarmonization/data/image/1.png": image,
        web / "DeepHarmonization/data/mask/1.png": mask,
    }.items():
        save(path, array)
    return root
