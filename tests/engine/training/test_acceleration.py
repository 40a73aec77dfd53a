"""What can be shown of the CUDA path without a GPU. tests/engine/models/test_cuda.py runs it on one."""

from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from engine.models.images.architectures import AttentionNetwork, RgbNetwork, UNet
from engine.models.images.cadnet import CadNetSettings
from engine.models.images.rgb_cnn import RgbSettings
from engine.models.networks import architectures
from engine.models.networks.design import Design
from engine.training import objectives, trainer
from engine.training.acceleration import WARM_UP_STEPS
from engine.training.augmentation import Augmentation
from engine.training.trainer import Recipe, Trainer, for_members
from scripts.benchmarks import gpu_cohorts

aten = torch.ops.aten
CASES, SEEDS = 8, [3, 5, 7]
LABELS = torch.arange(CASES) % 2
MOVES = Augmentation(5, 0.05, 2, 0.05, True, True)
SMALL = {"image_size": 16, "convolutions": "4-4", "dense": "8", "dropout": 0.2}


def profiles(architecture, objective, pooling):
    design = Design(
        architecture, objective, 3 if pooling else 6, 4, 8, 4, 0.2, 0.01, "radius", pooling, pooling
    )
    loss, targets = {
        "regression": (objectives.squared_error, [LABELS.float()]),
        "classification": (objectives.cross_entropy, [LABELS.float()]),
        "fewshot": (objectives.prototypical, [LABELS.float(), torch.arange(CASES)]),
    }[objective]
    build = partial(architectures.Network, design=design, mean=0.0, deviation=1.0)
    return build, loss, targets, list(map(torch.tensor, gpu_cohorts.lesions(CASES, 0)[0])), None


def pictures(network, settings):
    inputs = [torch.tensor(each) / 255 for each in gpu_cohorts.pictures(CASES, 16, settings.retinal, 0)[0]]
    return (
        partial(network, settings=settings, classes=2),
        objectives.tallied_cross_entropy,
        [LABELS],
        inputs,
        MOVES,
    )


NETWORKS = {
    "ann": profiles("ann", "regression", True),
    "cnn": profiles("cnn", "classification", True),
    "paper's cnn": profiles("cnn", "fewshot", False),
    "rnn": profiles("rnn", "fewshot", True),
    "rgb-cnn": pictures(RgbNetwork, RgbSettings(**SMALL)),
    "cadnet": pictures(AttentionNetwork, CadNetSettings(**SMALL)),
}
SCANS = NETWORKS["cadnet"][3][0]
NETWORKS["unet"] = (
    partial(UNet, kernels=[4, 4]),
    objectives.pixel_cross_entropy,
    [SCANS.round()],
    [SCANS],
    None,
)
every_network = pytest.mark.parametrize("name", NETWORKS)


def training(name, bfloat16=False, seeds=SEEDS, **changes):
    build, objective, targets, inputs, augment = NETWORKS[name]
    rows, recipe = np.ones((len(seeds), CASES), bool), Recipe(1e-3, 4, 1e-3, 0.5, bfloat16=bfloat16)
    return Trainer(build, objective, targets, inputs, rows, seeds, replace(recipe, **changes), 2, augment)


class Tape(TorchDispatchMode):
    """A CUDA graph's rules, on the CPU: recording changes nothing and may not involve the host, and a replay runs
    the same operations on the same memory, without the Python that chose them."""

    def __init__(self):
        super().__init__()
        self.calls, self.undo, self.replays, self.generators = [], [], 0, []

    def register_generator_state(self, generator):
        assert torch.__version__ < "2.14", "This is deprecated."
        self.generators.append(generator.initial_seed())

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        named = named or {}
        assert torch.Tag.data_dependent_output not in operation.tags, "This waits for the device."
        assert operation is not aten.lift_fresh.default, "This copies from the host."
        if torch.Tag.dynamic_output_shape in operation.tags:
            assert operation is aten.index.Tensor
            assert all(each.dtype == torch.int64 for each in arguments[1]), "A mask waits for the device."
        if torch.Tag.inplace_view in operation.tags or operation.is_view:
            return operation(*arguments, **named)
        for declared, given in zip(operation._schema.arguments, arguments, strict=False):
            if declared.is_write:
                self.undo += [partial(each.data.copy_, each.clone()) for each in tree_leaves(given)]
        if generator := named.get("generator"):
            assert torch.__version__ >= "2.14" or generator.initial_seed() in self.generators
            self.undo.append(partial(generator.set_state, generator.get_state()))
        self.calls.append((operation, arguments, named, results := operation(*arguments, **named)))
        return results

    @contextmanager
    def recording(self, pool, stream, capture_error_mode):
        with self:
            yield
        for undo in reversed(self.undo):
            undo()

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        for operation, arguments, named, results in self.calls:
            for old, new in zip(
                tree_leaves(results), tree_leaves(operation(*arguments, **named)), strict=True
            ):
                if old is not new:
                    old.data.copy_(new)


@pytest.fixture
def _graphs(monkeypatch):
    stream = SimpleNamespace(wait_stream=lambda other: None)
    stand_ins = {"Stream": lambda: stream, "current_stream": lambda: stream, "stream": nullcontext}
    stand_ins |= {"graph_pool_handle": tuple, "CUDAGraph": Tape, "graph": Tape.recording}
    for name, stand_in in stand_ins.items():
        monkeypatch.setattr(torch.cuda, name, stand_in)
    monkeypatch.setattr(architectures, "ascending", lambda signal: signal.sort().values)


@pytest.fixture
def _bfloat16(monkeypatch):
    monkeypatch.setattr(trainer, "has_bfloat16", lambda device: True)


def assert_train_alike(first, second):
    for _ in range(4):
        assert torch.equal(first.epoch(), second.epoch())
    torch.testing.assert_close(first.weights(), second.weights(), atol=0, rtol=0)


@every_network
@pytest.mark.usefixtures("_graphs", "_bfloat16")
def test_replaying_a_recorded_step_is_training(name):
    replayed = training(name, bfloat16=True)
    replayed.capture_steps()
    assert_train_alike(replayed, training(name, bfloat16=True))
    assert [each.graph.replays for each in replayed.graphs.values()] == [8 - WARM_UP_STEPS] * 2


@pytest.mark.usefixtures("_graphs")
def test_an_older_torch_is_told_of_each_members_generator(monkeypatch):
    monkeypatch.setattr(torch, "__version__", torch.torch_version.TorchVersion("2.11.0+cu130"))
    replayed = training("cnn")
    replayed.capture_steps()
    assert_train_alike(replayed, training("cnn"))
    assert [len(each.graph.generators) for each in replayed.graphs.values()] == [2, 1]


@pytest.mark.parametrize("error", [RuntimeError, torch.OutOfMemoryError])
@pytest.mark.usefixtures("_graphs")
def test_a_failed_capture_leaves_the_plain_steps(error, monkeypatch):
    failing = training("cnn")
    failing.capture_steps()

    def objective(*arguments):
        if failing.graphs and failing.graphs[failing.stacks[1]].steps > WARM_UP_STEPS:
            raise error
        return objectives.cross_entropy(*arguments)

    failing.objective = objective
    assert_train_alike(failing, training("cnn"))
    assert (failing.graphs, list(map(len, failing.stacks))) == ({}, [2, 1])


@every_network
@pytest.mark.usefixtures("_bfloat16")
def test_in_bfloat16_a_member_follows_single_precision_and_itself_alone(name):
    inputs = NETWORKS[name][3]
    half, single, alone = training(name, True), training(name), training(name, True, SEEDS[1:2])
    start = single.outputs(inputs)
    for _ in range(3):
        losses = [each.epoch() for each in (half, single, alone)]
    torch.testing.assert_close(losses[0], losses[1], atol=0.02, rtol=0.05)
    assert {each.dtype for each in half.weights().values()} == {torch.float32}
    found, learnt = half.outputs(inputs), (single.outputs(inputs) - start).norm()
    assert 0 < (found - single.outputs(inputs)).norm() < 0.2 * learnt
    assert (found[1] - alone.outputs(inputs)[0]).norm() < 0.05 * learnt


def test_a_device_without_bfloat16_trains_in_single_precision(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    assert_train_alike(training("cnn", bfloat16=True), training("cnn"))


class Products(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.types = set()

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        if operation.overloadpacket in (aten.convolution, aten.bmm, aten.baddbmm):
            self.types.add(arguments[1].dtype)
        if operation.overloadpacket is aten.convolution:
            assert all(each.is_contiguous(memory_format=torch.channels_last) for each in arguments[:2])
        return operation(*arguments, **named or {})


@every_network
def test_on_fake_cuda_tensors_all_stays_on_the_device_with_bfloat16_products_and_channels_last(
    name, monkeypatch
):
    """With CUDA's own rules of autocast. Fake tensors refuse to mix devices, or to be read by the host."""
    build, objective, targets, inputs, augment = NETWORKS[name]
    monkeypatch.setattr(torch.cuda.amp.common, "amp_definitely_not_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda: True)

    def on_device(*shape, dtype=torch.float32):
        return torch.empty(shape, dtype=dtype, device="cuda")

    streams = SimpleNamespace(uniform=partial(on_device, 2), normal=partial(on_device, 2))
    with FakeTensorMode(), torch.no_grad():
        with torch.device("cuda"):
            network = build(2)
        inputs, targets = (
            for_members([on_device(*each.shape, dtype=each.dtype) for each in own], 2)
            for own in (inputs, targets)
        )
        inputs = augment(inputs, streams) if augment else inputs
        with torch.autocast("cuda", torch.bfloat16), Products() as products:
            outputs = network(*inputs, streams=streams)
        losses = objective(outputs.float(), *targets)
    assert (losses.device.type, len(losses), products.types) == ("cuda", 2, {torch.bfloat16})


def test_tallying_the_batches_changes_no_weight():
    tallied, plain = training("cadnet"), training("cadnet")
    plain.objective = objectives.categorical_cross_entropy
    for _ in range(3):
        torch.testing.assert_close(tallied.epoch()[:, 0], plain.epoch())
    torch.testing.assert_close(tallied.weights(), plain.weights(), atol=0, rtol=0)
