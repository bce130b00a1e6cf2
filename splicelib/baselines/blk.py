"""BLK (Li et al., 2009): where the JPEG block grid is out of place."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from splicelib.images import Photo, checked_image, luma
from splicelib.runtime.threads import by_strips, each, slices


def _median_of_five(a: NDArray, b: NDArray, c: NDArray, d: NDArray, e: NDArray) -> NDArray:
    # Not nested: mypy would try every overload of one call for each of the other's, for minutes.
    first, second = np.minimum(a, b), np.minimum(c, d)
    low = np.maximum(first, second)
    first, second = np.maximum(a, b), np.maximum(c, d)
    high = np.minimum(first, second)
    low, high = np.minimum(low, high), np.maximum(low, high)
    high = np.minimum(high, e)
    return np.maximum(low, high)


def _add_grid_lines(grey: NDArray, grid: NDArray) -> None:
    """Add to ``grid`` the strength of the weak vertical lines that repeat every 8 pixels."""
    height, width = grey.shape

    def work(strip: slice) -> None:
        top, bottom = max(strip.start - 16, 0), min(strip.stop + 16, height)
        padded = np.pad(grey[top:bottom], ((0, 0), (1, 1)), "edge")
        bend = np.abs(2 * padded[:, 1:-1] - padded[:, :-2] - padded[:, 2:])
        bend[bend > 50] = 0  # a strong edge belongs to the scene
        margins = (17 - (strip.start - top), 16 - (bottom - strip.stop))
        running = np.pad(bend, (margins, (0, 0)), "symmetric").cumsum(0)
        summed = running[33:] - running[:-33]
        # SciPy's running median is far faster in one dimension, so the rows go end to end.
        rows = np.pad(summed, ((0, 0), (16, 16)), "symmetric")
        median = ndimage.median_filter(rows.ravel(), 33).reshape(rows.shape)[:, 16:-16]
        lines = np.pad(summed - median, ((0, 0), (16, 16)), "symmetric")
        shifted = (lines[:, shift : shift + width] for shift in range(0, 33, 8))
        grid[strip, :width] += _median_of_five(*shifted)

    each(work, slices(height, 128))


def blk(photo: Photo) -> NDArray:
    """Return, for each 8×8 block, how much stronger the grid is inside it than on its border."""
    image = checked_image(photo)
    grey = by_strips(lambda strip: luma(image[strip]), len(image), 1024)
    grid = np.zeros([n + -n % 8 for n in grey.shape])
    _add_grid_lines(grey, grid)
    _add_grid_lines(grey.T, grid.T)
    blocks = grid.reshape(len(grid) // 8, 8, -1, 8)
    columns = blocks[:, 1:7].sum(1).transpose(2, 0, 1)
    rows = np.einsum("aybx->yab", blocks[..., 1:7])
    across, down = (sums[1:7].max(0) - sums[[0, 7]].min(0) for sums in (columns, rows))
    return across + down
