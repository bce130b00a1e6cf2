"""The Markov paper's two transforms (Sections 2.1 and 2.2), for stacks of grey blocks."""

from functools import lru_cache

import numpy as np
import pywt
from numpy.typing import NDArray

_frequency, _place = np.ogrid[:8, :8]
DCT_BASIS = np.cos(np.pi * _frequency * (2 * _place + 1) / 16) / np.where(_frequency, 2, 8**0.5)


def block_dct(blocks: NDArray) -> NDArray:
    """Equation 1 on each 8×8 square of (n, h, w). Rows and columns left over are dropped."""
    n, height, width = len(blocks), *(size // 8 * 8 for size in blocks.shape[1:])
    down = DCT_BASIS @ blocks[:, :height, :width].reshape(n, -1, 8, width).astype(float)
    return (down.reshape(-1, 8) @ DCT_BASIS.T).reshape(n, height, width)


@lru_cache(maxsize=16)
def _analysis(size: int, level: int, wavelet: str) -> tuple[NDArray, NDArray]:
    """Return a level's low and high passes as matrices: PyWavelets' transform of the identity."""
    low = high = np.eye(size)
    for _ in range(level):
        low, high = pywt.dwt(low, wavelet, "symmetric", axis=0)
    return low, high


def dwt(blocks: NDArray, level: int = 1, wavelet: str = "dmey") -> list[NDArray]:
    """Return the horizontal, vertical and diagonal sub-bands of one level (equations 2 to 4)."""
    (low_y, high_y), (low_x, high_x) = (_analysis(n, level, wavelet) for n in blocks.shape[1:])
    grey = blocks.astype(float)
    smooth, detail = low_y @ grey, high_y @ grey
    return [detail @ low_x.T, smooth @ high_x.T, detail @ high_x.T]
