"""An input of the trainer that need not fit in memory."""

import numpy as np
import torch
from torch import Tensor

from engine.training.array_cache import CachedArrays
from engine.training.devices import working_bytes


class Stored:
    """Arrays of one shape, indexed like a tensor. Bytes come back as floats from 0 to 1.

    They are kept on the device when they fit there, and otherwise each batch is read when it is needed.
    """

    dtype = torch.float32

    def __init__(self, arrays: CachedArrays | np.ndarray, device: str) -> None:
        self.arrays, self.device = arrays, torch.device(device)
        self.shape = (len(arrays), *arrays[0].shape)
        fits = len(arrays) * arrays[0].nbytes <= working_bytes(device)
        self.resident = self._read(torch.arange(len(arrays))) if fits else None

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        if self.resident is not None:
            values = self.resident[rows]
        else:
            values = self._read(torch.arange(self.shape[0])[rows] if isinstance(rows, slice) else rows)
        return values / 255 if values.dtype == torch.uint8 else values

    def _read(self, rows: Tensor) -> Tensor:
        arrays = np.stack([self.arrays[row] for row in rows.flatten().tolist()])
        return torch.from_numpy(arrays).to(self.device).unflatten(0, rows.shape)
