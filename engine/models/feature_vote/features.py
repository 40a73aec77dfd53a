"""The candidates for a vote: twelve features of the lumen profile, and the clinical variables."""

import re
from typing import Literal

import numpy as np

from engine.cases import PROFILE_STEP_MM, Cases, Variable
from engine.errors import InputError

Clinical = Literal["paper", "all", "none"]

_MEASUREMENTS = (
    "stenosis_percent",
    "lesion_start_mm",
    "lesion_end_mm",
    "lesion_length_mm",
    "segment_length_mm",
    "proximal_reference_mm",
    "distal_reference_mm",
)
_SPELLINGS = (
    "sex|gender|male|female",
    "age",
    "(body)?height",
    "(body)?weight",
    "(current|active)?smok(ing|er|e)(status|history)?|tobacco(use)?",
    "(arterial)?hypertension|hypertensive|aht|htn|hta",
    "(dys|hyper)lipida?emia|hypercholesterola?emia|dlp",
    "(type2)?diabet(es(mellitus)?|ic)|(t2)?dm",
    "(echo)?(lv|leftventricular)?(ejectionfraction|ef)(tte)?",
    "(lv)?diastolic((filling)?pattern|(dys)?function)",
    "(interventricular|iv)?sept(um|al)(size|(wall)?thickness)?|ivsd?",
    "ha?emoglobin|hg?b",
    "ha?ematocrit|hc?t",
)
_PAPER_VARIABLE = re.compile(f"({'|'.join(_SPELLINGS)})(level)?(years?|yrs?|[cm]?m|kg|gd?l|percent|pct)?")
"""The paper's thirteen, in lower case without spaces or punctuation, with or without a unit."""


def is_paper_variable(name: str) -> bool:
    """Whether this is a spelling of one of the paper's thirteen clinical characteristics.

    >>> [is_paper_variable(name) for name in ("LVEF (%)", "height_cm", "HbA1c")]
    [True, True, False]
    """
    return bool(_PAPER_VARIABLE.fullmatch(re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.lower())))


def feature_table(cases: Cases, clinical: Clinical) -> tuple[Variable, ...]:
    """Every candidate's value for each case, the profile's first."""
    lumen = profile_features(cases)
    taken = {feature.name for feature in lumen}
    return lumen + tuple(
        variable
        for variable in cases.variables
        if variable.name not in taken
        and (clinical == "all" or (clinical == "paper" and is_paper_variable(variable.name)))
    )


def profile_features(cases: Cases) -> tuple[Variable, ...]:
    """The paper names these twelve; the formulas are ours. Of two that are equivalent, the first is kept."""
    measured = cases.measurements
    if len(cases.profiles) != len(cases) or not all(name in measured for name in _MEASUREMENTS):
        raise InputError("This model needs a measured lumen profile for every lesion.")
    maximum, mean = (
        np.array([summary(profile) for profile in cases.profiles], dtype=float)
        for summary in (np.max, np.mean)
    )
    starts, ends = (
        np.rint(measured[name] / PROFILE_STEP_MM).astype(int) for name in ("lesion_start_mm", "lesion_end_mm")
    )
    lesions = [
        profile[start : end + 1] for profile, start, end in zip(cases.profiles, starts, ends, strict=True)
    ]
    minimum = np.array([lesion.min() for lesion in lesions], dtype=float)
    in_lesion = [lesion.mean() for lesion in lesions]
    reader = measured.get("reader_mld_mm", np.full(len(cases), np.nan))
    proximal, distal = measured["proximal_reference_mm"], measured["distal_reference_mm"]
    length = measured["segment_length_mm"]
    return tuple(
        Variable(name=name, kind="number", values=np.array(values, dtype=float), unit=unit, group="profile")
        for name, unit, values in (
            ("Minimal lumen diameter", "mm", np.where(np.isnan(reader), 2 * minimum, reader)),
            ("Diameter reduction", "%", measured["stenosis_percent"]),
            ("Minimum radius", "mm", minimum),
            ("Maximum radius", "mm", maximum),
            ("Mean radius", "mm", mean),
            ("Mean radius in the lesion", "mm", in_lesion),
            ("Mean radius per length", "", mean / np.maximum(length, PROFILE_STEP_MM)),
            ("Segment length", "mm", length),
            ("Lesion length", "mm", measured["lesion_length_mm"]),
            ("Minimum over proximal reference radius", "", minimum / proximal),
            ("Minimum over mean reference radius", "", 2 * minimum / (proximal + distal)),
            ("Minimum over maximum radius", "", minimum / maximum),
        )
    )
