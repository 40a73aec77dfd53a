"""The usual ways to group cases by a number. The group "" holds missing values."""

import numpy as np

MOST_OWN_GROUPS = 6
"""A number with no more distinct values than this, such as CAD-RADS, is not cut into thirds."""


def thirds(values: np.ndarray, patient_ids: np.ndarray | None = None) -> tuple[np.ndarray, list[str]]:
    """Each case's third, and the thirds in order. With ids, a value repeated within a patient counts once.

    The limits are rounded before they are applied, so the names are exactly true.

    >>> thirds(np.arange(50.0, 75.0))[1]
    ['< 58', '58 to 66', '> 66']
    """
    values = _tidy(values)
    known = np.isfinite(values)
    distinct = np.unique(values[known])
    if len(distinct) <= MOST_OWN_GROUPS:
        groups = [_text(value) if found else "" for value, found in zip(values, known, strict=True)]
        return np.array(groups, dtype=str), [_text(value) for value in distinct]
    counted = values[known]
    if patient_ids is not None:
        counted = np.array([value for _, value in set(zip(patient_ids[known], counted, strict=True))])
    low, high = _round_limits(counted)
    groups_of_cases, order = _zones(values, low, high, _text(low), _text(high))
    return groups_of_cases, [name for name in order if name in groups_of_cases]


def ffr_zones(ffr: np.ndarray, low: float = 0.75, high: float = 0.85) -> tuple[np.ndarray, list[str]]:
    """Below, within and above the gray zone, which includes both its limits."""
    low_text, high_text = (np.format_float_positional(round(limit, 6), min_digits=2) for limit in (low, high))
    return _zones(ffr.astype(float).round(6), round(low, 6), round(high, 6), low_text, high_text)


def _round_limits(values: np.ndarray) -> np.ndarray:
    """The limits of the thirds, with the fewest decimals that move at most 2% of the values."""
    exact = np.quantile(values, [1 / 3, 2 / 3], method="nearest")
    for decimals in range(15):
        low, high = rounded = exact.round(decimals)
        moved = ((values < low) != (values < exact[0])) | ((values > high) != (values > exact[1]))
        if moved.mean() <= 0.02:
            return rounded
    return exact


def _zones(
    values: np.ndarray, low: float, high: float, low_text: str, high_text: str
) -> tuple[np.ndarray, list[str]]:
    order = [f"< {low_text}", low_text if low == high else f"{low_text} to {high_text}", f"> {high_text}"]
    return np.select([values < low, values <= high, values > high], order, default=""), order


def _tidy(values: np.ndarray) -> np.ndarray:
    """Without the last digits, in which 0.1 + 0.2 differs from 0.3."""
    digits = np.finfo(np.result_type(values, np.float32)).precision
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])


def _text(value: float) -> str:
    return np.format_float_positional(value + 0.0, trim="-")
