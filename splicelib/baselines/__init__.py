"""The SGN paper's classical baselines. Each returns the MATLAB toolbox's map, at its own size."""

from splicelib.baselines.blk import blk
from splicelib.baselines.cfa2 import cfa2
from splicelib.baselines.dct import dct
from splicelib.baselines.noi1 import noi1

__all__ = ["blk", "cfa2", "dct", "noi1"]
