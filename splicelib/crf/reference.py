"""The same CRF in pydensecrf, the tool that ours is checked against."""

import numpy as np
from numpy.typing import NDArray

from splicelib import InputError


def pydensecrf(
    image: NDArray, probability: NDArray, sigmas: tuple, w: tuple, iterations: int
) -> NDArray:
    try:
        from pydensecrf.densecrf import DenseCRF2D
    except ImportError:
        raise InputError(
            "this backend needs a C++ compiler, then `pip install cython setuptools` and "
            "`pip install --no-build-isolation pydensecrf2`"
        ) from None
    spliced = probability.ravel()
    model = DenseCRF2D(image.shape[1], image.shape[0], 2)
    model.setUnaryEnergy(-np.log([1 - spliced, spliced]))
    model.addPairwiseBilateral(sxy=sigmas[0], srgb=sigmas[1], rgbim=image, compat=w[0])
    model.addPairwiseGaussian(sxy=sigmas[2], compat=w[1])
    return np.array(model.inference(iterations))[1].reshape(probability.shape)
