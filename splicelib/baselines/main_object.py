"""A control that knows nothing of splicing: it marks the photo's main object.

Forgers often paste one, so this scores well above "everything is spliced" while detecting nothing.
"""

import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import expit

from splicelib.crf import refine
from splicelib.dinov2 import PATCH, DINOv2
from splicelib.images import resize
from splicelib.runtime import devices

GRID = 28


@torch.no_grad()
def main_object(image: NDArray) -> NDArray:
    """Return the probability that each pixel is part of the main object.

    It grows from the patch that is least like the photo's frame, over those that DINOv2 finds more
    like that one than like the frame. The CRF then fits it to the edges.
    """
    small = torch.from_numpy(resize(image, PATCH * GRID, PATCH * GRID)).to(devices.default())
    patches = DINOv2()(small[None]).reshape(GRID**2, -1).cpu()
    patches = F.normalize(F.layer_norm(patches, patches.shape[1:]))
    alike = (patches @ patches.T).reshape(GRID**2, GRID, GRID)
    frame = torch.hstack([alike[:, 0], alike[:, :, 0], alike[:, :, -1], alike[:, -1]])
    ordinary = frame.topk(20).values.mean(1).reshape(GRID, GRID).numpy()
    core = alike[ndimage.uniform_filter(ordinary, 3).argmin()] > 0.6
    evidence = alike[core.ravel()].amax(0).numpy() - ordinary
    return refine(image, expit(12 * resize(evidence, *image.shape[:2])), 30, 13, 2, 6)
