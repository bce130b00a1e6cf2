"""What is wrong with a dataset, in words."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from splicelib import InputError, datasets
from splicelib.datasets import LAYOUTS, Sample, blocks, layouts, web
from splicelib.runtime import threads


def problems(samples: Sequence[Sample]) -> list[str]:
    """Name each file that is unreadable, unpaired or of the wrong size, and inverted masks."""

    def look(sample: Sample) -> str | tuple[float, float]:
        try:
            mask = sample.mask
        except InputError as error:
            return str(error)
        frame = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
        return np.count_nonzero(mask) / mask.size, frame.mean()

    seen = dict(zip(samples, threads.each(look, samples)))
    found = [result for result in seen.values() if isinstance(result, str)]
    covered = {s.name: r for s, r in seen.items() if not isinstance(r, str) and r[0]}
    if covered and (mean := np.mean(list(covered.values()), 0)).min() > 0.5:
        return [*found, f"the masks look inverted: they call {mean[0]:.0%} of all pixels spliced"]
    return found + [
        f"{name}: the mask looks inverted: it calls {area:.0%} spliced, and nearly all the frame"
        for name, (area, frame) in covered.items()
        if area > 0.75 and frame > 0.9
    ]


def require_sound(samples: Sequence[Sample]) -> None:
    if found := problems(samples):
        raise InputError("\n".join(found))


def complete(name: str, root: Path) -> bool:
    """Tell whether a whole dataset is there. A part of one must not be scored under its name."""
    return sum(s.has_mask for s in datasets.find(name, root)) >= LAYOUTS[name].spliced


def left_out(name: str, root: Path) -> str:
    """Say which of a dataset's splices are not used, if any."""
    names = [path.stem for path in layouts.unpaired(name, root)[0]]
    more = f" and {len(names) - 5} more" * (len(names) > 5)
    return f"left out for want of a mask: {', '.join(names[:5])}{more}" if names else ""


def report(root: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield a line for each dataset, with its problems."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder")
    anything = False
    for name, layout in LAYOUTS.items():
        try:
            samples = datasets.find(name, root)
        except InputError as error:
            anything = True
            yield f"{layout.title}: unreadable", [str(error)]
            continue
        spliced = sum(sample.has_mask for sample in samples)
        line = f"{layout.title}: {spliced} spliced and {len(samples) - spliced} authentic photos"
        if not samples:
            line = f"{layout.title}: missing (nothing under {layout.folder}/)"
        elif spliced < layout.spliced:
            line += f"; {layout.spliced - spliced} of the {layout.spliced} splices are missing"
        line += f"; {note}" if (note := left_out(name, root)) else ""
        orphans = layouts.unpaired(name, root)[1]
        anything |= bool(samples)
        yield line, problems(samples) + [f"{m.name}: unpaired, it has no photo" for m in orphans]
    if any((counts := web.counts(root)).values()):
        anything, found = True, (f"{name} {n or 'missing'}" for name, n in counts.items())
        yield f"{web.FOLDER}/: {', '.join(found)}", []
    else:
        yield f"The fused model's photos: missing (nothing under {web.FOLDER}/)", []
    if blocks.grey_files(root):
        try:
            labels = blocks.load(root).spliced
            yield (
                f"Grey Columbia: {labels.sum()} spliced and {(~labels).sum()} authentic blocks",
                [],
            )
        except InputError as error:
            yield "Grey Columbia: unreadable", [str(error)]
    else:
        empty = [] if anything else [f"no dataset under {root}; data/README.md shows the layout"]
        yield (
            f"Grey Columbia: missing (nothing under {blocks.GREY_FOLDER}/); a stand-in is used",
            empty,
        )
