"""The one trainer: all members of an ensemble take each step together, and each learns as it would alone.

A stacked network is a module of `engine.training.stacked` layers. It is called with inputs shaped
(members, cases, ...), and with `streams=` in training, and returns (members, cases, features).
"""

import logging
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
import torch
from torch import Tensor

from engine.errors import InputError
from engine.training.acceleration import Capture, CaptureError, Graph, has_bfloat16, keep_freed_memory
from engine.training.devices import working_bytes
from engine.training.stack import Build, Recipe, Stack, initialised
from engine.training.stacked import Streams
from engine.training.stored import Stored

Sources = Sequence[Tensor | Stored]
"""Each has one entry a case."""

TOO_LARGE = "One network does not fit in the device's memory: lower batch_size, or make the network smaller."


class Trainer:
    """Trains one member for each row of `rows`, on the device where the tensors are.

    When memory runs out, it halves the stack or the piece that was too large and goes on from the same point.

    Args:
        objective: From outputs and each of `targets` for the same cases, one loss a member. Or a row a
            member, of its loss and then anything else to average over an epoch.
        inputs: The network's arguments, each with one entry a case.
        rows: Which cases each member learns from, shaped (members, cases).
        seeds: One a member: the source of its first weights, its batches and its dropout.
        members_at_once: How many members share a kernel; by default as many as memory allows.
        augment: Changes the inputs of each training batch, with each member's own random stream.
    """

    def __init__(
        self,
        build: Build,
        objective: Callable[..., Tensor],
        targets: Sources,
        inputs: Sources,
        rows: np.ndarray,
        seeds: Sequence[int],
        recipe: Recipe,
        members_at_once: int | None = None,
        augment: Callable[[Sequence[Tensor], Streams], list[Tensor]] | None = None,
    ) -> None:
        keep_freed_memory()
        self.objective, self.inputs, self.targets, self.augment = objective, inputs, targets, augment
        self.build, self.recipe, self.device, self.epochs = build, recipe, inputs[0].device, 0
        self.bfloat16 = recipe.bfloat16 and has_bfloat16(self.device)
        self.rows = [np.flatnonzero(own) for own in rows]
        self.shufflers = [np.random.default_rng(seed) for seed in seeds]
        most_rows = max(map(len, self.rows))
        steps_a_pass = math.ceil(most_rows / recipe.batch_size)
        self.steps = recipe.steps or steps_a_pass
        self.batch_size = math.ceil(most_rows / steps_a_pass)
        room = cases_at_once(build, inputs)
        stacks = math.ceil(len(seeds) / (members_at_once or max(1, room // self.batch_size)))
        self.stacks = [
            Stack.fresh(build, seeds, slice(int(group[0]), int(group[-1]) + 1), self.device)
            for group in np.array_split(np.arange(len(seeds)), stacks)
        ]
        self.cases_at_once = max(1, room // len(self.stacks[0]))
        self.graphs: dict[Stack, Graph] = {}
        from_disk = any(isinstance(each, Stored) and each.resident is None for each in (*inputs, *targets))
        if self.device.type == "cuda" and not from_disk:
            self.capture_steps()

    def capture_steps(self) -> None:
        capture = Capture()
        self.graphs = {stack: Graph(capture, stack.streams.generators) for stack in self.stacks}

    def epoch(self) -> Tensor:
        """Train one epoch, without waiting for the device, and give each member's mean objective."""
        self.epochs += 1
        with _repeatable():
            losses = [
                torch.cat([self._attempt(stack, batches) for stack in list(self.stacks)])
                for batches in self._batches()
            ]
        for stack in self.stacks:
            stack.update_average(self.recipe, self.epochs)
        return torch.stack(losses).mean(0)

    def outputs(self, inputs: Sequence[Tensor]) -> Tensor:
        """Every member's outputs for these cases, as it would give them if training ended now."""
        return self._in_pieces(
            lambda stack, piece: for_members([each[piece] for each in inputs], len(stack)),
            len(inputs[0]),
            self.cases_at_once,
        )

    def outputs_at(self, inputs: Sources, wanted: np.ndarray) -> Tensor:
        """Like `outputs`, but computed only where `wanted`, shaped (members, cases), is true; elsewhere 0."""
        count = wanted.sum(axis=1).max()
        rows = torch.as_tensor(np.argsort(~wanted, axis=1, kind="stable")[:, :count], device=self.device)
        values = self._in_pieces(
            lambda stack, piece: [each[rows[stack.members, piece]] for each in inputs],
            count,
            min(self.cases_at_once, 4 * self.batch_size),
        )
        outputs = values.new_zeros(*wanted.shape, values.shape[2])
        outputs.scatter_(1, rows[..., None].expand_as(values), values)
        return outputs * torch.as_tensor(wanted, device=self.device)[..., None]

    def weights(self) -> dict[str, Tensor]:
        """A copy of the state of one network that stacks all members."""
        states = [stack.average.state_dict() for stack in self.stacks]
        return {name: torch.cat([state[name] for state in states]) for name in states[0]}

    def _attempt(self, stack: Stack, batches: Tensor) -> Tensor:
        """One step of a stack, or of its halves if memory runs out. Any failure ends the use of graphs."""
        undo, step, batch = stack.undoing(), partial(self._step, stack), batches[stack.members]
        try:
            return self.graphs[stack].run(step, batch) if self.graphs else step(batch)
        except (torch.OutOfMemoryError, CaptureError) as error:
            if not self.graphs and len(stack) == 1:
                raise InputError(TOO_LARGE) from error
            logging.getLogger(__name__).info("A step is taken again, more plainly, after: %s", str(error))
        # Outside the handler, since the error's traceback holds on to the failed step's tensors.
        undo()
        if self.graphs:
            self.graphs = {}
            return self._attempt(stack, batches)
        place = self.stacks.index(stack)
        self.stacks[place : place + 1] = halves = stack.halves(self.build)
        return torch.cat([self._attempt(half, batches) for half in halves])

    def _step(self, stack: Stack, batch: Tensor) -> Tensor:
        inputs = [each[batch] for each in self.inputs]
        if self.augment:
            inputs = self.augment(inputs, stack.streams)
        with self._precision():
            outputs = stack.network(*inputs, streams=stack.streams)
        found = self.objective(outputs.float(), *(each[batch] for each in self.targets))
        stack.step(found if found.ndim == 1 else found[:, 0], self.recipe)
        return found.detach()

    @torch.no_grad()
    def _in_pieces(self, inputs: Callable[[Stack, slice], list[Tensor]], cases: int, at_once: int) -> Tensor:
        pieces = [slice(start, start + at_once) for start in range(0, cases, at_once)]
        try:
            with _repeatable(), self._precision():
                found = [[stack.average(*inputs(stack, piece)) for piece in pieces] for stack in self.stacks]
            return torch.cat([torch.cat(own, dim=1) for own in found]).float()
        except torch.OutOfMemoryError as error:
            if min(at_once, cases) == 1:
                raise InputError(TOO_LARGE) from error
        self.graphs, self.cases_at_once = {}, min(at_once, cases) // 2
        return self._in_pieces(inputs, cases, self.cases_at_once)

    def _precision(self) -> torch.autocast:
        # A graph cannot record casts that come from the cache.
        return torch.autocast(
            self.device.type, torch.bfloat16 if self.bfloat16 else None, self.bfloat16, False
        )

    def _batches(self) -> Tensor:
        """Row numbers shaped (steps, members, batch).

        A member with fewer rows than another fills up with some of its own again. So no batch is padded, and
        nothing has to be masked to keep other cases out of a member's batch statistics.
        """
        order = [
            np.resize(shuffler.permutation(own), (self.steps, self.batch_size))
            for shuffler, own in zip(self.shufflers, self.rows, strict=True)
        ]
        return torch.from_numpy(np.stack(order, axis=1)).to(self.device, non_blocking=True)


def for_members(inputs: Sequence[Tensor], members: int) -> list[Tensor]:
    """The same cases for every member, without a copy."""
    return [each.expand(members, *each.shape) for each in inputs]


@torch.enable_grad()
def cases_at_once(build: Build, inputs: Sources) -> int:
    """How many cases, summed over members, fit in one pass, from what a second case adds to autograd."""
    network = initialised(build, [0]).to(inputs[0].device, inputs[0].dtype).eval()

    def saved_bytes(cases: int) -> int:
        sizes: list[int] = []
        with torch.autograd.graph.saved_tensors_hooks(lambda saved: sizes.append(saved.nbytes), lambda _: _):
            network(*(each[:1].expand(1, cases, *each.shape[1:]) for each in inputs))
        return sum(sizes)

    return max(1, working_bytes(inputs[0].device.type) // (saved_bytes(2) - saved_bytes(1)))


def _repeatable() -> AbstractContextManager[None]:
    return torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True)
