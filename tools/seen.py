"""List the photos that the shipped models were trained or validated on: ``seen.py ROOT``.

Run it when a shipped model's data or split changes. A longer run on the same split needs no change.
"""

import json
import sys
from pathlib import Path

from splicelib.datasets import seen
from splicelib.experiments import localisation, tables
from splicelib.experiments.fused_data import SETS, Photos
from splicelib.experiments.store import Store
from splicelib.images import as_image
from splicelib.runtime import files


def lists(root: Path) -> dict[str, list[str]]:
    sgn, photos = tables.shipped(Store())["sgn-columbia"], Photos(root)
    if photos.digest() != tables.shipped(Store())["fused"].data:
        sys.exit(f"{root} does not hold the photos that the fused model was made from")
    splits = [photos.split(name) for name in SETS]
    fused = [sample for split in splits for sample in split.train + split.validation]
    fused += [*photos.validation(True), *(s for own in photos.sources().values() for s in own)]
    columbia = localisation.split_of(sgn.settings, root)
    parts = {"fused": fused, "columbia": columbia.train + columbia.validation}
    return {
        name: sorted({seen.checksum(as_image(s.photo)) for s in own}) for name, own in parts.items()
    }


if __name__ == "__main__":
    content = {"format": seen.FORMAT} | lists(Path(sys.argv[1]))
    files.write(seen.LISTS, (json.dumps(content) + "\n").encode())
