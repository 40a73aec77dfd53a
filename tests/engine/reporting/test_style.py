import pytest

from engine.models.catalogue import models_for
from engine.reporting.figures.parts import distinct_lines
from engine.reporting.figures.style import GRAY, model_line
from engine.tasks import TASKS


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_no_two_models_of_a_task_look_alike_and_only_baselines_are_gray(task):
    lines = {entry.name: tuple(model_line(entry.title).values()) for entry in models_for(task.name)}
    assert len(set(lines.values())) == len(lines)
    assert {name for name, line in lines.items() if GRAY in line} == set(task.baselines)


def test_a_model_keeps_its_line_beside_another_run_of_itself():
    first, second, other = distinct_lines(
        ["Feature vote (seed 0)", "Feature vote (seed 1)", "Pressure-loss physics"]
    )
    assert (first, other) == (model_line("Feature vote"), model_line("Pressure-loss physics"))
    assert second not in (first, other)
