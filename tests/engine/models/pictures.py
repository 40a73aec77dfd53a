"""Simulated cases and untrained weights for the tests of the models that read pictures."""

import torch
from safetensors.torch import save_file

from engine.models.images.backbones import architecture
from engine.simulation.dme_study import simulate_dme_study
from engine.simulation.perfusion_study import simulate_perfusion_study
from scripts.benchmarks.image_cohorts import dme_cases, perfusion_cases


def perfusion_cohort(folder, patients, seed=0):
    return perfusion_cases(simulate_perfusion_study(patients, seed), folder)


def dme_cohort(folder, patients, seed=0):
    return dme_cases(simulate_dme_study(patients, seed), folder)


def write_untrained_backbone(path, timm_name):
    """Random weights in timm's layout, as a `weights_file`, since tests must not download."""
    generator, state = torch.Generator().manual_seed(0), {}
    for name, each in architecture(timm_name).state_dict().items():
        if each.ndim == 4:
            state[name] = torch.randn(each.shape, generator=generator) * (1.5 / each[0].numel()) ** 0.5
        else:
            state[name] = torch.full(each.shape, name.endswith(("weight", "running_var")), dtype=each.dtype)
    save_file(state, path)
    return path
