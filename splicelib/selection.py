"""The Markov paper's protocol (Section 4.2): random halves, everything chosen on the first half."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupShuffleSplit, StratifiedGroupKFold, StratifiedShuffleSplit
from sklearn.preprocessing import StandardScaler

from splicelib import markov, svm, threads
from splicelib.blocks import Blocks
from splicelib.function_models import MODELS
from splicelib.markov import MarkovFeatures

SPLITS, FOLDS = 50, 3
CS = (0.25, 1, 4, 16, 64, 256)
GAMMAS = (1 / 16, 1 / 4, 1, 4, 16)  # each is divided by the feature count

Candidate = Sequence[MarkovFeatures]  # their features, side by side


def family(**settings: Any) -> list[Candidate]:
    """Return one candidate for each parameter on a function model's grid."""
    grid = MODELS[settings["model"]].grid if settings["model"] != "threshold" else (None,)
    return [[MarkovFeatures(**settings, parameter=parameter)] for parameter in grid]


def halves(blocks: Blocks, count: int, by_photo: bool = False, seed: int = 0) -> list[svm.Fold]:
    """Return (train, test) rows. They depend on the data alone, so every method shares them."""
    splitter = GroupShuffleSplit if by_photo else StratifiedShuffleSplit
    photos = blocks.photos if by_photo else None
    splits = splitter(count, test_size=0.5, random_state=seed)
    return list(splits.split(blocks.pixels, blocks.spliced, photos))


def _histograms(markovs: MarkovFeatures, pixels: NDArray, rows: Sequence[NDArray]) -> list[NDArray]:
    """Return, for each difference array, the histogram of each set of rows."""
    member = np.array([np.isin(np.arange(len(pixels)), r) for r in rows], np.float32)
    totals: dict[int, NDArray] = {}
    for part in threads.slices(len(pixels), 128):
        for i, (array, _) in enumerate(markovs.arrays(pixels[part])):
            each = [markov.histogram(block) for block in array]
            table = np.zeros((len(each), max(map(len, each))), np.float32)
            for row, counts in zip(table, each):
                row[: len(counts)] = counts
            summed = (table.T @ member[:, part].T).astype(np.int32)
            totals[i] = markov.add_histograms(totals[i], summed) if i in totals else summed
    return [total.T for total in totals.values()]


def counts_by_split(markovs: MarkovFeatures, pixels: NDArray, borders: NDArray) -> NDArray:
    """Return transition counts (split, block, array, N, N) for borders (array, split, T).

    The splits' borders differ little. So the blocks are read once, with every border that any
    split uses, and each split then merges those fine states into its own.
    """

    def count(part: slice) -> NDArray:
        found = []
        for (array, direction), own in zip(markovs.arrays(pixels[part]), borders):
            fine = np.unique(own)
            n = 2 * len(fine) + 1
            counts = markov.transition_counts(markov.states(array, fine), n, direction)
            corner = np.pad(counts.cumsum(1).cumsum(2), ((0, 0), (1, 0), (1, 0)))
            upper = np.searchsorted(fine, own) + len(fine) + 1
            upper = np.pad(upper, ((0, 0), (0, 1)), constant_values=n)
            cuts = np.hstack([n - upper[:, ::-1], upper])
            merged = np.diff(np.diff(corner[:, cuts[:, :, None], cuts[:, None, :]]), axis=-2)
            found.append(merged.astype(np.min_scalar_type(array[0].size)))
        return np.stack(found, 2)

    return threads.by_strips(count, len(pixels), 4).swapaxes(0, 1)


def _all_counts(
    candidates: Sequence[Candidate], pixels: NDArray, rows: Sequence[NDArray]
) -> list[list[NDArray]]:
    """Return each candidate's counts, with borders learned on each set of rows in turn."""
    counts, histograms, source = {}, [], None
    for part in (part for candidate in candidates for part in candidate):
        if part in counts:
            continue
        arrays = part.get_params() | {"model": None, "parameter": None}
        if arrays != source:
            source, histograms = arrays, _histograms(part, pixels, rows)
        borders = np.array([[part.borders_for(h) for h in array] for array in histograms])
        counts[part] = counts_by_split(part, pixels, borders)
    return [[counts[part] for part in candidate] for candidate in candidates]


def evaluate(
    candidates: Sequence[Candidate],
    blocks: Blocks,
    splits: int = SPLITS,
    by_photo: bool = False,
    peek: bool = False,
) -> dict[str, NDArray]:
    """Return each split's AC, TP (authentic blocks), TN (spliced blocks), C, γ and candidate.

    C and γ are chosen with the middle candidate, then the candidate with that C and γ, both by
    cross-validation in the training half. ``peek`` follows the paper instead: borders come from
    all blocks, and the candidate with the best mean test accuracy is reported.
    """
    labels, pairs = blocks.spliced, halves(blocks, splits, by_photo)
    learn_on = [np.arange(len(labels)) if peek else train for train, _ in pairs]
    counts = _all_counts(candidates, blocks.pixels, learn_on)

    def distances(candidate: int, split: int, rows: NDArray) -> NDArray:
        """Between ``rows``, which start with the training half, scaled on that half."""
        parts = [markov.probabilities(part[split][rows]) for part in counts[candidate]]
        features = np.hstack([part.reshape(len(rows), -1) for part in parts])
        features = StandardScaler().fit(features[: len(pairs[split][0])]).transform(features)
        return svm.distances(features / np.sqrt(features.shape[1]))

    logs: list[list[tuple]] = []
    for split, (train, test) in enumerate(pairs):
        groups = blocks.photos[train] if by_photo else np.arange(len(train))
        folds = list(StratifiedGroupKFold(FOLDS).split(train, labels[train], groups))
        middle = len(candidates) // 2
        grid = svm.search(distances(middle, split, train), labels[train], folds, CS, GAMMAS)
        i, j = np.unravel_index(grid.argmax(), grid.shape)
        chosen = list(range(len(candidates)))
        if not peek and len(chosen) > 1:
            best = (labels[train], folds, [CS[i]], [GAMMAS[j]])
            chosen = [
                max(chosen, key=lambda c: svm.search(distances(c, split, train), *best).max())
            ]
        rows, truth = np.concatenate([train, test]), labels[test]
        fold = np.arange(len(train)), np.arange(len(train), len(rows))
        logs.append([])
        for candidate in chosen:
            kernel = np.exp(-GAMMAS[j] * distances(candidate, split, rows))
            right = svm.predict(kernel, labels[rows], fold, [CS[i]])[0] == truth
            rates = right.mean(), right[~truth].mean(), right[truth].mean()
            logs[-1].append((*rates, CS[i], GAMMAS[j], candidate))
    table = np.array(logs)
    table = table[:, table[..., 0].mean(0).argmax()]
    return dict(zip(("AC", "TP", "TN", "C", "gamma", "candidate"), table.T))
