"""What makes a step faster on hardware that has it: bfloat16 products, CUDA graphs, and memory that is reused."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

WARM_UP_STEPS = 3
FINDS_GENERATORS = "2.14.0a0"
"""An earlier torch refuses to record a draw from a generator that it was not told of. This one warns when told."""


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than single precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() and torch.backends.mkldnn.is_available()


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's memory back to the system, to be zeroed again page by page.

    It keeps twice the largest block that it has seen freed, up to 32 MiB (mallopt(3)). Elsewhere nothing changes.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


class CaptureError(RuntimeError):
    """The step was not taken, and cannot be captured."""


class Capture:
    """What the graphs of one trainer share. They run one after another, so one pool of memory serves all."""

    def __init__(self) -> None:
        self.stream, self.pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()


class Graph:
    """Takes a few steps as they are, then records one and replays it, with one launch for all its kernels.

    So the step must keep all that changes in tensors and random generators, and never wait for the device.
    """

    def __init__(self, capture: Capture, generators: Sequence[torch.Generator]) -> None:
        self.capture, self.generators, self.steps = capture, generators, 0
        self.graph: Any = None

    def run(self, step: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
        self.steps += 1
        if self.steps <= WARM_UP_STEPS:
            return self._warm_up(step, batch)
        if self.graph is None:
            self._record(step, batch)
        self.batch.copy_(batch)
        self.graph.replay()
        return self.losses.clone()

    def _warm_up(self, step: Callable[[Tensor], Tensor], batch: Tensor) -> Tensor:
        """On the stream that will record, where cuBLAS and cuDNN must set themselves up beforehand."""
        side, usual = self.capture.stream, torch.cuda.current_stream()
        side.wait_stream(usual)
        try:
            with torch.cuda.stream(side):
                return step(batch)
        finally:
            usual.wait_stream(side)

    def _record(self, step: Callable[[Tensor], Tensor], batch: Tensor) -> None:
        self.batch, stream = batch.clone(), self.capture.stream
        try:
            graph: Any = torch.cuda.CUDAGraph()
            if torch.__version__ < FINDS_GENERATORS:
                for generator in self.generators:
                    graph.register_generator_state(generator)
            # `torch.cuda.graph` stays on its stream when a capture fails: the outer context leaves it.
            with (
                torch.cuda.stream(stream),
                torch.cuda.graph(graph, self.capture.pool, stream, "thread_local"),
            ):
                self.losses = step(self.batch)
        except RuntimeError as error:
            raise CaptureError(str(error)) from error
        self.graph = graph
