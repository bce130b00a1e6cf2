"""What users wait for: whole commands, start-up included."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from resource import struct_rusage

import numpy as np

from benchmarks.jobs import photo
from splicelib.datasets import demo
from splicelib.images import encode


def gigabytes(usage: struct_rusage) -> float:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def _time(name: str, folder: Path, *arguments: str) -> None:
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    command = [sys.executable, "-m", "splicelib", *arguments]
    _, status, usage = os.wait4(
        subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet).pid, 0
    )
    if status:
        sys.exit(f"{' '.join(command)} failed")
    print(f"| {name} | {time.perf_counter() - start:.2f} | {gigabytes(usage):.1f} |", flush=True)


SIZES, COUNTS, LABELLED = (0.4, 2.1, 21, 119), (30, 500), 40


def _write_photos(folder: Path) -> None:
    for size in SIZES:
        (folder / f"{size}.jpg").write_bytes(encode(photo(size)[0], "JPEG", quality=92))
    small = photo(0.4)[0]
    for count in COUNTS:
        (folder / str(count)).mkdir()
        for i in range(count):
            (folder / f"{count}/{i}.jpg").write_bytes(encode(np.roll(small, i, 1), "JPEG"))


def _write_labelled(folder: Path) -> None:
    splices = demo.split().train
    for name in ("images", "masks"):
        (folder / name).mkdir(parents=True)
    for i in range(LABELLED):
        image, mask = (np.roll(part, i, 1) for part in splices[i % len(splices)].read())
        (folder / f"images/{i}.png").write_bytes(encode(image, "PNG"))
        (folder / f"masks/{i}.png").write_bytes(encode(mask * np.uint8(255), "PNG"))


def main() -> None:
    print("| command | seconds | peak GB of one process |\n| --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with ProcessPoolExecutor(1) as process:  # a command's peak would start from this one's
            process.submit(_write_photos, folder).result()
            process.submit(_write_labelled, folder / "labelled").result()
        _time("`--help`", folder, "--help")
        _time("`reproduce --only sgn_table3`", folder, "reproduce", "--only", "sgn_table3")
        for size in SIZES:
            _time(
                f"`locate`, one photo of {size} MP", folder, "locate", f"{size}.jpg", "--out", "o"
            )
        for count in map(str, COUNTS):
            _time(
                f"`locate`, {count} photos of 0.4 MP", folder, "locate", count, "--out", f"o{count}"
            )
        _time("the same again, all done", folder, "locate", count, "--out", f"o{count}")
        _time(f"`train`, {LABELLED} demo splices", folder, "train", "labelled", "--out", "model")
