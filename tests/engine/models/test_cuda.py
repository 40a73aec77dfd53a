"""Every network on a real GPU. These skip without one."""

import numpy as np
import pytest
import torch

from engine.models.base import Context
from engine.models.catalogue import CATALOGUE
from engine.models.images.pretrained import TIMM_NAMES
from engine.training.acceleration import Graph
from engine.training.trainer import Trainer
from scripts.benchmarks.cohorts import lesion_cohort
from tests.engine.models.pictures import dme_cohort, perfusion_cohort, write_untrained_backbone

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

DEVICE = "cuda"
NETWORKS = {f"{task}/{name}": entry for (task, name), entry in CATALOGUE.items() if entry.family.uses_device}
SMALL = {
    "epochs": 6,
    "members": 2,
    "widest": 256,
    "head_width": 16,
    "image_size": 32,
    "dense": "8",
    "dropout": 0.1,
}
SMALL |= {"convolutions": "8-8", "unet_size": 16, "unet_convolutions": "4-4", "unet_steps": 8, "l1_ratios": 1}


@pytest.fixture(params=NETWORKS)
def small(request, tmp_path):
    """A model's family, settings and cases. Profile networks have the paper's form, and so use bfloat16."""
    entry = NETWORKS[request.param]
    task, changes = entry.tasks[0], {key: value for key, value in SMALL.items() if key in entry.adjustable}
    if backbone := entry.variant.get("backbone"):
        weights = write_untrained_backbone(tmp_path / "weights", TIMM_NAMES[backbone])
        changes |= {"image_size": 75, "weights_file": str(weights), "tuned_layers": int(task == "perfusion")}
    if task == "ffr":
        return entry.family, entry.settings("full", changes), lesion_cohort(24, seed=7)
    cases = (perfusion_cohort if task == "perfusion" else dme_cohort)(tmp_path, 18, seed=7)
    return entry.family, entry.settings("quick", changes), cases


def test_it_trains_predicts_and_explains_as_the_cpu_does(small):
    family, settings, cases = small
    model, case = family.fit(cases, settings, Context(device=DEVICE)), cases.take([0]).unlabelled()
    scores = model.predict(cases.unlabelled(), DEVICE).scores
    assert np.ptp(scores[:, -1]) > 0
    np.testing.assert_allclose(scores, model.predict(cases.unlabelled()).scores, atol=0.02)
    for method in family.methods:
        [explanation] = model.explain(case, method, DEVICE)
        shares = np.concatenate(explanation.maps) if explanation.maps else explanation.profile
        assert 0 < np.abs(shares).sum() < np.inf


def test_its_steps_replay_as_graphs_and_give_what_plain_steps_do(small, monkeypatch):
    family, settings, cases = small
    graphs, run = set(), Graph.run
    monkeypatch.setattr(Graph, "run", lambda graph, *step: graphs.add(graph) or run(graph, *step))
    replayed = family.fit(cases, settings, Context(device=DEVICE))
    assert {each.graph is not None for each in graphs} == {True}
    monkeypatch.setattr(Trainer, "capture_steps", lambda trainer: None)
    plain = family.fit(cases, settings, Context(device=DEVICE))
    torch.testing.assert_close(replayed.weights, plain.weights, atol=1e-4, rtol=1e-3)
