import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.simulation.lumens import Arteries
from engine.simulation.mismatched import Hydraulics
from engine.simulation.pressure import Circuit, expansions, young_seeley_circuit

POSITION_MM = np.arange(251)[None] * 0.2
TUBE = Arteries(np.array(["LAD"]), np.array([251]), POSITION_MM, np.full((1, 251), 1.5))


def hydraulics(**changes):
    plain = {
        "flow_ml_s": {"LAD": 4.0},
        "flow_exponent": 3,
        "viscosity_pa_s": 3.5e-3,
        "friction_weights": (1, 1, 1),
    }
    off = dict.fromkeys(["eccentricity", "contraction", "recovery", "venous_mmhg", "collateral_share"], 0)
    return Hydraulics(**plain | off | changes)


def test_a_tube_loses_poiseuille_friction_and_its_entrance():
    losses = young_seeley_circuit(TUBE, TUBE.reference_mm).losses_mmhg
    assert losses[1] == pytest.approx(
        8 * 0.0035 * (0.05 + 1.64 * 0.003) * 1e-6 / (np.pi * 0.0015**4) / 133.322
    )
    assert losses[2] == 0


def test_the_mismatched_friction_laws_in_a_tube():
    # At 1 ml/s: 0.14147 m/s, Re 127.32, a head of 10.507 Pa, and 16.667 diameters.
    losses = hydraulics().circuit(TUBE, TUBE.reference_mm).losses_mmhg
    pascals = {power: loss.item() * 133.322 for power, loss in losses.items()}
    assert pascals == pytest.approx({1: 88.03, 1.5: 52.23, 1.75: 16.47, 2: 0}, rel=1e-3)


@pytest.mark.parametrize(("contraction", "heads"), [(0, 0.75**2), (1, (1 / 0.63578 - 0.25) ** 2)])
def test_a_sudden_widening_loses_what_borda_and_carnot_say(contraction, heads):
    radius_mm = np.where(POSITION_MM < 20, 0.75, 1.5)
    loss = hydraulics(contraction=contraction, recovery=1).circuit(TUBE, radius_mm).losses_mmhg[2]
    assert loss * 133.322 == pytest.approx(heads * 168.12, rel=1e-3)


def test_ffr_of_circuits_solved_by_hand():
    flow = np.array([4.0])
    # A bed of 22 mmHg s/ml: 22 Q + 5 Q + 17 Q^2 / 2 = 88 at Q = 2.
    assert Circuit({1: np.array([5.0]), 2: np.array([8.5])}, flow).ffr() == pytest.approx(0.5)
    # Artery 10 and collaterals 40 in parallel make 8, before a bed of 20, from 88 down to 8 mmHg.
    with_collaterals = Circuit({1: np.array([10.0])}, flow, venous_mmhg=8, collateral_share=0.5)
    assert with_collaterals.ffr() == pytest.approx((8 + 80 * 20 / 28) / 88)


def test_a_stiffer_bed_hides_a_stenosis():
    circuit = Circuit({1: np.array([3.0]), 2: np.array([1.0])}, np.array([4.0]))
    assert circuit.ffr(resistance_ratio=1.3) > circuit.ffr()


def test_each_widening_is_found_once():
    rows, throats, ends = expansions(np.array([[5, 2, 3, 6, 1, 4], [3, 3, 2, 2, 1, 1], [1, 2, 2, 2, 2, 2]]))
    assert (rows.tolist(), throats.tolist(), ends.tolist()) == ([0, 0, 2], [1, 4, 0], [3, 5, 1])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(0.05, 0.75), st.floats(0.01, 0.1), st.floats(3, 20), st.integers(0, 100))
def test_a_tighter_stenosis_lowers_ffr(severity, more, width_mm, world):
    shape = TUBE.bump(np.array(25), np.array(width_mm))
    for law in (young_seeley_circuit, Hydraulics.draw(np.random.default_rng(world)).circuit):
        loose, tight = (law(TUBE, 1.5 * (1 - depth * shape)).ffr() for depth in (severity, severity + more))
        assert 0 < tight < loose < 1
