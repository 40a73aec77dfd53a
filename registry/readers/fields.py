"""The columns that Coronet knows by name."""

PATIENT_FIELDS = ("sex", "age", "cad", "cad_rads", "perfusion", "source")
PRESSURES = ("pa", "pd", "drift")
MEASUREMENTS = {
    "mla_mm2": "mm²",
    "mld_mm": "mm",
    "stenosis_percent": "%",
    "reader_mld_mm": "mm",
    "unfiltered_mla_mm2": "mm²",
    "lesion_length_mm": "mm",
    "segment_length_mm": "mm",
    "lesion_start_mm": "mm",
    "lesion_end_mm": "mm",
    "proximal_reference_mm": "mm",
    "distal_reference_mm": "mm",
}
FRAME_LIMITS = ("first_frame", "last_frame", "lesion_first_frame", "lesion_last_frame")
SPACINGS = ("pixel_spacing_mm", "frame_spacing_mm")
PULLBACK_FIELDS = ("file", "mask", "direction", *SPACINGS, *FRAME_LIMITS)
LESION_FIELDS = (
    "lesion_id",
    "vessel",
    "segment",
    "ffr",
    "measured_ffr",
    *PRESSURES,
    *MEASUREMENTS,
    *PULLBACK_FIELDS,
)
THICKNESS_FIELDS = ("axial_spacing_um", "thickness_before_um", "thickness_after_um")
SPECT, RETINAL, ANGIOGRAM = MODALITIES = ("spect", "retinal-oct", "angiogram")
SCAN_FIELDS = ("modality", "state", "eye", "visit", "slice", *THICKNESS_FIELDS, "responsive")
LUMEN_SIZES = ("lumen_area_mm2", "diameter_mm", "radius_mm")
PROFILE_FIELDS = ("lesion_id", "frame", "position_mm", *LUMEN_SIZES, "status")
LABELS = ("ffr", "measured_ffr", *PRESSURES, "cad", "cad_rads", "perfusion")
UNITS = MEASUREMENTS | dict.fromkeys(PRESSURES, "mmHg") | {"age": "years"}
UNITS |= {f"thickness_{when}_um": "µm" for when in ("before", "after", "change")}
UNITS |= {"thickness_change_percent": "%"}
TITLES = {
    "ffr": "FFR",
    "measured_ffr": "FFR before drift correction",
    "pa": "Aortic pressure, Pa",
    "pd": "Distal pressure, Pd",
    "cad": "Obstructive CAD",
    "cad_rads": "CAD-RADS",
    "source": "Source file",
    "thickness_before_um": "Thickness before treatment",
    "thickness_after_um": "Thickness after treatment",
    "thickness_change_um": "Change in thickness",
    "thickness_change_percent": "Relative change in thickness",
    "responsive": "Thickness fell by 10% or more",
    "mla_mm2": "Minimal lumen area",
    "mld_mm": "Minimal lumen diameter",
    "reader_mld_mm": "Reader's minimal lumen diameter",
    "unfiltered_mla_mm2": "Minimal lumen area before filtering",
    "stenosis_percent": "Diameter stenosis",
    "proximal_reference_mm": "Proximal reference radius",
    "distal_reference_mm": "Distal reference radius",
}

ALIASES = {
    "patient_id": (
        *(
            f"{who} {what}"
            for who in ("patient", "pt", "pat", "participant", "subject")
            for what in ("id", "no", "number", "code")
        ),
        *("patient", "participant", "subject", "record id", "study id", "id", "pid"),
    ),
    "lesion_id": ("lesion", "lesion no", "lesion number"),
    "ffr": ("fractional flow reserve",),
    "cad_rads": ("cad rads score", "cad rads grade"),
    "sex": ("gender",),
    "age": ("age years",),
    "vessel": ("artery",),
    "pa": ("pa mmhg",),
    "pd": ("pd mmhg",),
    "drift": ("drift mmhg",),
}


def _spellings(**standards: str) -> dict[str, str]:
    return {spelling: standard for standard, words in standards.items() for spelling in words.split()}


SPELLINGS = {
    "sex": _spellings(male="m male man", female="f female woman"),
    "vessel": _spellings(
        LAD="lad leftanteriordescending",
        LCX="lcx cx circumflex leftcircumflex",
        RCA="rca rightcoronary rightcoronaryartery",
        LM="lm lmca leftmain",
    ),
    "perfusion": _spellings(
        normal="normal healthy",
        ischemia="ischemia ischaemia ischemic ischaemic",
        infarction="infarction infarct infarcted",
        abnormal="abnormal",
    ),
    "segment": _spellings(proximal="proximal prox", mid="mid middle", distal="distal dist"),
}
"""For each field, the standard form of a category by its `plain` spelling."""
SCAN_SPELLINGS = {
    "state": _spellings(stress="stress", rest="rest"),
    "eye": _spellings(left="left l os", right="right r od"),
    "visit": _spellings(baseline="baseline before pre", **{"follow-up": "followup after post"}),
}
