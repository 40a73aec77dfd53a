import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from engine.cases import Variable
from engine.errors import InputError
from engine.models.base import Context
from engine.models.physics import Physics, PhysicsSettings
from engine.models.physics.parameters import Parameters, Vessels
from engine.simulation.mismatched import simulate_mismatched_study
from scripts.benchmarks.cohorts import lesion_cases
from scripts.benchmarks.physics import profile_cases, real_cases

both_models = pytest.mark.parametrize("kind", ["priors", "fitted"])


@cache
def cohort(lesions=102, seed=100):
    return lesion_cases(simulate_mismatched_study(lesions, seed, 100))


def fit(cases, **settings):
    return Physics.fit(cases, PhysicsSettings(**settings), Context())


@cache
def model(kind="fitted"):
    return fit(cohort()) if kind == "fitted" else Physics.from_priors()


def pressure_curves(kind, cases):
    return [each.pressure for each in model(kind).stent(cases, [])]


def measured_as(parameters, log_flow=0.0, variables=()):
    """The profiles of a cohort, with FFR from known parameters and a little noise."""
    cases = cohort(300, 101)
    ffr = parameters.ffr(Vessels.of(cases.profiles), log_flow)
    ffr += np.random.default_rng(0).normal(0, 0.01, len(ffr))
    return cases.replace(ffr=ffr, labels=(ffr < 0.805).astype(int), variables=variables)


@pytest.mark.parametrize(("radius_mm", "length_mm"), [(1.5, 50), (0.8, 20), (2.2, 120), (1.0, 0.2)])
def test_a_straight_tube_follows_poiseuille(radius_mm, length_mm):
    tube = 8 * 3.5e-3 * length_mm * 1e-3 / (np.pi * (radius_mm * 1e-3) ** 4)
    microcirculation = 85 * 133.322 / (3e-6 * (radius_mm / 1.5) ** (7 / 3))
    drop = 85 / 90 * tube / (tube + microcirculation)
    points = round(length_mm / 0.2) + 1
    (curve,) = pressure_curves("priors", profile_cases(np.full(points, radius_mm)))
    assert 1 - curve == pytest.approx(np.linspace(0, drop, points), rel=1e-6)


@both_models
@given(
    reference_mm=st.floats(0.8, 2.5),
    depth=st.floats(0.02, 0.85),
    length_mm=st.floats(1, 40),
    centre_mm=st.floats(26, 34),
    sharpness=st.sampled_from([0, 0.5, 2, 6]),
    growth=st.floats(1, 1.15),
)
def test_a_tighter_or_longer_stenosis_never_raises_ffr(
    kind, reference_mm, depth, length_mm, centre_mm, sharpness, growth
):
    def profile(depth, length_mm):
        offset = np.abs(0.2 * np.arange(301) - centre_mm) / length_mm
        return reference_mm * (1 - depth * (offset < 0.5) * np.cos(np.pi * offset.clip(max=0.5)) ** sharpness)

    shapes = profile(depth, length_mm), profile(depth * growth, length_mm), profile(depth, length_mm * growth)
    prediction = model(kind).predict(profile_cases(*shapes))
    assert (prediction.ffr[1:] <= prediction.ffr[0] + 1e-12).all()
    assert (prediction.scores[1:, 1] >= prediction.scores[0, 1] - 1e-12).all()


@both_models
@given(st.integers(0, 101), st.lists(st.tuples(st.floats(-5, 80), st.floats(-5, 80)), min_size=1, max_size=3))
def test_no_stent_lowers_ffr(kind, row, stretches_mm):
    case = cohort().take([row])
    steps = [model(kind).stent(case, stretches_mm[:count])[0] for count in range(len(stretches_mm) + 1)]
    assert (np.diff([step.prediction.ffr[0] for step in steps]) >= -1e-12).all()
    assert steps[-1].pressure[-1] == pytest.approx(steps[-1].prediction.ffr[0])


def test_stenting_the_only_stenosis_gives_the_healthy_vessel():
    diseased, healthy = np.repeat([1.5, 0.55, 1.5], [80, 40, 80]), np.full(200, 1.5)
    (after,) = model().stent(profile_cases(diseased), [(15, 25)])
    before_curve, healthy_curve = pressure_curves("fitted", profile_cases(diseased, healthy))
    assert before_curve[-1] < 0.8 < 0.93 < after.pressure[-1]
    assert after.radius_mm == pytest.approx(healthy)
    assert after.pressure == pytest.approx(healthy_curve)
    assert before_curve[75] - before_curve[125] > 0.9 * (1 - before_curve[-1])


@both_models
def test_curve_interval_score_and_class_agree_with_the_predicted_ffr(kind):
    cases = cohort(300, 101).unlabelled()
    prediction, curves = model(kind).predict(cases), pressure_curves(kind, cases)
    assert [len(curve) for curve in curves] == [len(profile) for profile in cases.profiles]
    assert all(curve[0] == 1 and (np.diff(curve) <= 0).all() for curve in curves)
    assert [curve[-1] for curve in curves] == pytest.approx(prediction.ffr)
    assert ((prediction.ffr_low < prediction.ffr) & (prediction.ffr < prediction.ffr_high)).all()
    assert (np.diff(prediction.scores[prediction.ffr.argsort(), 1]) <= 0).all()
    assert prediction.predicted.tolist() == (prediction.ffr.round(2) <= 0.8).tolist()
    assert model(kind).calibrated == (kind == "fitted")


def test_fitting_works_on_a_simulated_world_with_other_equations():
    test = cohort(600, 102)
    prediction = model().predict(test.unlabelled())
    area = roc_auc_score(test.labels, -test.measurements["mla_mm2"])
    assert roc_auc_score(test.labels, prediction.scores[:, 1]) > area + 0.03
    assert np.abs(prediction.ffr - test.ffr).mean() < 0.05
    assert 0.82 < np.mean((prediction.ffr_low <= test.ffr) & (test.ffr <= prediction.ffr_high)) < 0.97


def test_known_physics_is_recovered_and_needs_no_correction():
    fitted = fit(measured_as(Parameters(flow_ml_s=4.0, size_exponent=2.8))).parameters
    assert (fitted.flow_ml_s, fitted.size_exponent) == pytest.approx((4.0, 2.8), rel=0.1)
    assert (fitted.correction_factor, fitted.correction_power) == (1, 1)


def test_the_correction_is_added_where_it_helps_unless_turned_off():
    cases = measured_as(Parameters(correction_power=0.6))
    assert fit(cases).parameters.correction_power == pytest.approx(0.6, abs=0.08)
    assert fit(cases, correction=False).parameters.correction_power == 1


def test_the_variable_that_matters_is_found_among_dozens():
    values = np.random.default_rng(0).integers(0, 2, (40, 300)).astype(float)
    variables = tuple(Variable(name=f"v{n}", kind="number", values=row) for n, row in enumerate(values))
    weights = fit(measured_as(Parameters(), -0.4 * values[7], variables)).effects.weights
    assert weights[7] < -0.1
    assert np.abs(np.delete(weights, 7)).max() < 0.05


def test_an_absent_variable_counts_as_a_missing_value():
    cases = cohort().take(np.arange(10))
    blank = [
        each.replace(values=np.full(10, np.nan if each.kind == "number" else "")) for each in cases.variables
    ]
    bare = model().predict(cases.replace(variables=())).ffr
    assert model().predict(cases.replace(variables=tuple(blank))).ffr == pytest.approx(bare)
    assert 0 < np.abs(model().predict(cases).ffr - bare).max() < 0.1


def test_six_patients_without_variables_are_enough():
    labels = cohort().labels
    few = cohort().take([*np.flatnonzero(labels)[:3], *np.flatnonzero(labels == 0)[:3]]).replace(variables=())
    assert np.abs(fit(few).predict(cohort()).ffr - cohort().ffr).mean() < 0.08


def test_a_fit_is_repeatable_reports_progress_and_survives_saving(tmp_path):
    reports = []
    Physics.fit(cohort(), PhysicsSettings(), Context(report=reports.append)).save(tmp_path / "model")
    again = Physics.load(tmp_path / "model").predict(cohort())
    assert again.scores.tolist() == model().predict(cohort()).scores.tolist()
    assert reports == sorted(reports)
    assert (reports[0], reports[-1]) == (0, 1)


def test_a_case_is_scored_independently_of_the_others():
    together = model().predict(cohort()).scores
    for rows in ([5], [90, 5, 17], []):
        assert model().predict(cohort().take(rows)).scores == pytest.approx(together[rows], abs=1e-9)


def test_scoring_and_stenting_import_neither_torch_nor_scipy(tmp_path):
    model().save(tmp_path / "model")
    cohort().take([0]).save(tmp_path / "cases")
    script = (
        "import sys; from engine.cases import Cases; from engine.models.physics import Physics\n"
        "model, cases = Physics.load(sys.argv[1]), Cases.load(sys.argv[2])\n"
        "model.predict(cases), model.stent(cases, [(5, 20)])\n"
        "assert not {'torch', 'scipy', 'sklearn'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, tmp_path / "model", tmp_path / "cases"]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[3])


def test_integrated_gradients_sum_to_the_change_in_score():
    cases = cohort().take(np.arange(8))
    explanations = model().explain(cases, "integrated-gradients")
    assert [each.output for each in explanations] == pytest.approx(model().predict(cases).scores[:, 1])
    for each in explanations:
        total = each.profile.sum() + sum(each.variables.values())
        assert total == pytest.approx(each.output - each.baseline, abs=2e-3)
        assert each.variables["vessel"] != 0


@pytest.mark.parametrize("method", Physics.methods)
def test_attributions_lie_on_the_stenosis(method):
    radius_mm = np.repeat([1.5, 0.7, 1.5], [80, 40, 80])
    (explanation,) = model("priors").explain(profile_cases(radius_mm), method)
    assert explanation.profile.min() >= 0
    assert explanation.profile[78:122].sum() > 0.95 * explanation.profile.sum() > 0


def test_saliency_is_the_rise_in_score_for_a_narrower_radius():
    radius_mm = 1.5 - 0.85 * np.exp(-(((np.arange(200) - 100.3) / 15) ** 2))
    narrower_mm = radius_mm - 1e-6 * (np.arange(200) == 100)
    before, after = model().predict(profile_cases(radius_mm, narrower_mm)).scores[:, 1]
    (explanation,) = model().explain(profile_cases(radius_mm), "saliency")
    assert explanation.profile[100] == pytest.approx((after - before) / 1e-6, rel=1e-3)


@pytest.mark.parametrize("radius_mm", [[], [1.5], [1.5, 0], [1.5, np.nan], [1.5, np.inf]])
def test_an_impossible_profile_is_named(radius_mm):
    with pytest.raises(InputError, match="profile of 1 needs"):
        model("priors").predict(profile_cases(np.ones(9), np.array(radius_mm)))


def test_other_mistakes_are_named():
    with pytest.raises(InputError, match="trains on measured FFR"):
        fit(cohort().replace(ffr=None))
    with pytest.raises(InputError, match="needs a lumen profile"):
        fit(cohort().replace(profiles=()))
    with pytest.raises(InputError, match="no explanation 'shapley'"):
        model().explain(cohort(), "shapley")


def test_a_nearly_closed_vessel_gets_finite_values():
    prediction = model().predict(profile_cases(np.repeat([2.0, 0.001, 2.0], [50, 4900, 50])))
    assert 0 < prediction.ffr_low[0] < prediction.ffr[0] < 0.3
    assert 0.99 < prediction.scores[0, 1] <= 1


def test_real_profiles_get_plausible_values(data):
    # No FFR was measured, but no lumen is under 2.4 mm2, and the tightest stenosis is about 50%.
    cases = real_cases(data)
    ffr = model("priors").predict(cases).ffr
    assert ((ffr > 0.8) & (ffr < 0.995)).all()
    assert all(each.pressure[-1] > 0.98 for each in model("priors").stent(cases, [(0, 100)]))
