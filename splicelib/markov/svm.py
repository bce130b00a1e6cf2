"""The RBF SVM and its C/γ search (Markov paper, Section 4.2).

One matrix of distances serves every γ, and one kernel every C and every fold.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.svm import SVC

from splicelib.runtime import threads

Fold = tuple[NDArray, NDArray]  # the rows to train on, and those to score


def distances(features: NDArray) -> NDArray:
    """Return the squared distance between every two rows."""
    with threads.quiet_blas():
        return euclidean_distances(features, squared=True)


def predict(kernel: NDArray, labels: NDArray, fold: Fold, Cs: Sequence[float]) -> NDArray:
    """Train on a fold with each C, in rising order, and return boolean labels (C, scored rows)."""
    train, scored = fold
    seen, unseen = (kernel.take(rows, 0).take(train, 1) for rows in fold)
    found, weights, bound = np.empty((len(Cs), len(scored)), bool), np.zeros(len(train)), True
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for i, C in enumerate(Cs):
            if bound:  # once no multiplier reaches C, a larger C has the same solution
                machine = SVC(C=C, kernel="precomputed", random_state=0).fit(seen, labels[train])
                weights[:] = 0
                weights[machine.support_] = machine.dual_coef_[0]
                bound = bool(np.abs(weights).max() >= C)
            found[i] = unseen @ weights + machine.intercept_[0] > 0
    return found


def search(
    distances: NDArray,
    labels: NDArray,
    folds: Sequence[Fold],
    Cs: Sequence[float],
    gammas: Sequence[float],
) -> NDArray:
    """Return the mean accuracy over the folds, (C, γ), as ``GridSearchCV(SVC())`` would."""
    kernels = threads.each(lambda gamma: np.exp(-gamma * distances), gammas)

    def score(job: tuple[NDArray, Fold]) -> NDArray:
        kernel, fold = job
        return (predict(kernel, labels, fold, sorted(Cs)) == labels[fold[1]]).mean(1)

    right = np.reshape(threads.each(score, product(kernels, folds)), (len(gammas), len(folds), -1))
    return right.mean(1).T[np.argsort(np.argsort(Cs))]
