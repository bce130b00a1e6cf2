"""An output folder's memory: one small file for each photo and method that has a name there."""

import hashlib
import itertools
import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

from splicelib import InputError
from splicelib.folders import migrations
from splicelib.images.listing import folded
from splicelib.runtime import files

FOLDER = ".splicelib"
FORMAT = 2
KINDS = ("mask", "heatmap")
_PATHS = ("path", "route", "file", "method", "model", "name")  # stored as UTF-8 in any locale


def readable(name: object) -> str:
    """Return a name as text, with any byte that is not UTF-8 spelt out."""
    return str(name).encode(errors="surrogateescape").decode(errors="backslashreplace")


@dataclass
class Entry:
    """One method's work on one photo."""

    path: str  # where the photo was last seen
    route: str  # the same, from the output folder
    file: str  # the same, as the user gave it
    method: str  # or the model file, as the user gave it
    model: str | None  # where that file was
    maker: list[str | None]  # splicelib's version, and the digest of the weights
    stamp: list[int]  # the photo's size and times: while these hold, so does its digest
    digest: str | None
    key: str = ""  # names this entry's files in the ledger
    name: str = ""  # names its mask and heatmap
    result: dict[str, Any] = field(default_factory=dict)  # score, spliced and area, once done
    problem: str | None = None  # why there is no result

    def __str__(self) -> str:
        return readable(self.file)

    @property
    def likeness(self) -> str:
        """What a photo is known by if it has no digest, as in format 1."""
        return f"{Path(self.path).name}, {self.stamp[0]} bytes"

    def outputs(self, out: Path) -> list[Path]:
        return [out / f"{self.name}.{kind}.png" for kind in KINDS]

    def previews(self, out: Path) -> list[Path]:
        return [out / FOLDER / f"{self.key}.{kind}.preview" for kind in ("photo", "heatmap")]

    def save(self, out: Path) -> None:
        stored: dict[str, Any] = asdict(self) | {"format": FORMAT}
        for name in filter(stored.get, _PATHS):
            stored[name] = os.fsencode(stored[name]).decode(errors="surrogateescape")
        files.write(out / FOLDER / f"{self.key}.json", json.dumps(stored).encode())

    def same_photo(self, other: Entry) -> bool:
        return self.digest == other.digest if self.digest else self.likeness == other.likeness

    def distance(self, other: Entry) -> tuple[bool, bool, int]:
        """Among copies of a photo, the nearest has left its place, and its path ends most alike."""
        shared = list(takewhile(bool, map(eq, self.path[::-1], other.path[::-1], strict=False)))
        return self.path != other.path, os.path.lexists(other.path), -len(shared)

    def same_method(self, other: Entry) -> bool:
        """A model stays the same method when it is moved, and when it is trained again."""
        if self.model and other.model:
            return self.model == other.model or self.maker[1] == other.maker[1]
        return (self.method, self.model) == (other.method, other.model)


def route(path: str, out: Path) -> str:
    try:
        return os.path.relpath(path, out)
    except ValueError:  # on another of Windows's drives
        return path


def _read(path: Path, out: Path) -> Entry:
    try:
        stored = json.loads(path.read_bytes())
        if (format := stored.pop("format")) <= FORMAT:
            if format == 1:
                stored = migrations.from_format_1(stored)
                stored |= {"key": path.stem, "route": route(stored["path"], out)}
            else:
                for name in filter(stored.get, _PATHS):
                    stored[name] = os.fsdecode(stored[name].encode(errors="surrogateescape"))
            return Entry(**stored)
    except ValueError, LookupError, TypeError, AttributeError:
        raise InputError(f"{path} is damaged; delete it, and its photo is done again") from None
    raise InputError(f"{path}: format {format} needs a newer splicelib")


class Ledger:
    """The entries of one output folder. It knows a photo again after the photo has moved."""

    def __init__(self, out: Path) -> None:
        self.out, paths = out, sorted((out / FOLDER).glob("[!.]*.json"))
        self.entries = {path.stem: _read(path, out) for path in paths}
        self._names = {folded(readable(entry.name)) for entry in self.entries.values()}
        self._known = defaultdict(list)
        for entry in self.entries.values():
            for clue in (entry.path, entry.route, entry.digest or entry.likeness):
                self._known[clue].append(entry)

    def digest(self, path: str, stamp: list[int]) -> str:
        """Return a photo's digest, without reading the photo if it has not been touched."""
        known = (e.digest for e in self._known[path] if (e.path, e.stamp) == (path, stamp))
        return next(filter(None, known), None) or files.digest(Path(path))

    def _moved(self, old: Entry, new: Entry, digests: dict[str, str | None]) -> bool:
        """Tell whether a photo has left its old place for this one, or came along with a copy."""
        gone = not os.path.lexists(old.path) or os.path.realpath(old.path) != old.path
        gone = gone or bool(old.digest and digests.get(old.path, old.digest) != old.digest)
        along = old.route == new.route or (not old.digest and old.file == new.file)
        return (gone or along) if old.same_photo(new) else (gone and old.route == new.route)

    def earlier(self, photos: Sequence[Entry]) -> dict[str, list[Entry]]:
        """Return each photo's entries by its path, one for each method, and note where it is now.

        Content counts before place, since a camera or a renumbering gives one name to other photos.
        """
        found: dict[str, list[Entry]] = {new.path: [] for new in photos}
        digests, taken = {new.path: new.digest for new in photos}, set()
        # Of several moved copies of a photo, the deepest has the most path to be known by.
        deepest = sorted(photos, key=lambda entry: -entry.path.count(os.sep))
        for same, new in itertools.product((True, False), deepest):
            clues = new.path, new.route, new.digest or "", new.likeness
            near = [old for clue in clues for old in self._known[clue] if old.key not in taken]
            for old in sorted(near, key=new.distance):
                ours = old.path == new.path or self._moved(old, new, digests)
                known = any(map(old.same_method, found[new.path]))
                if ours and old.same_photo(new) == same and not known:
                    found[new.path].append(old)
                    taken.add(old.key)
                    self._update(old, new)
        return found

    def _update(self, old: Entry, new: Entry) -> None:
        before = replace(old)
        old.path, old.route = new.path, new.route
        old.file = old.file if old == before else new.file
        if old.digest and not old.same_photo(new):
            old.result, old.problem = {}, f"it has changed since {old.method} last saw it"
        if old != before:
            old.save(self.out)

    def name(self, entry: Entry, second: bool) -> None:
        """Give a new entry a name that no file bears. A ``second`` method's name is part of it."""
        stem = readable(Path(entry.file).stem).replace("\\", "_").lstrip(".")
        stem += f".{readable(Path(entry.method).stem)}".replace("\\", "_") * second
        stem = stem if len(stem.encode()) <= 200 else stem[:50]
        suffix = hashlib.sha256(os.fsencode(entry.file)).hexdigest()[:6]
        others = (f"{stem}-{suffix}{'x' * n}" for n in itertools.count())
        for name in itertools.chain([stem], others):
            entry.name = os.fsdecode(name.encode())
            taken = folded(readable(entry.name)) in self._names
            if not taken and not any(map(os.path.lexists, entry.outputs(self.out))):
                break
        self._names.add(folded(readable(entry.name)))
        entry.key = hashlib.sha256(os.fsencode(entry.name)).hexdigest()[:24]
