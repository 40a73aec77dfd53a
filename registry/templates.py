"""The least that a sheet for each task must hold, with made-up rows to show the way."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Template:
    """`about` is Markdown."""

    title: str
    file_name: str
    about: str
    example: pl.DataFrame


TEMPLATES = (
    Template(
        "FFR from pullbacks",
        "lesions",
        "A row for each lesion. `file` names its pullback beside the sheet: a DICOM or TIFF file, a folder of "
        "frames, or the console's table of lumen areas. `pa`, `pd` and `drift` can stand in for `ffr`.",
        pl.DataFrame(
            {
                "patient_id": ["001", "002"],
                "lesion_id": ["1", "1"],
                "vessel": ["LAD", "RCA"],
                "ffr": ["0.78", "0.86"],
                "age": ["61", "55"],
                "sex": ["M", "F"],
                "file": ["001-lad.dcm", "002-rca.dcm"],
            }
        ),
    ),
    Template(
        "CAD from a spreadsheet",
        "patients",
        "A row for each patient. Your own sheet will do as it is: once it is read, you say which column is "
        "the outcome.",
        pl.DataFrame(
            {
                "patient_id": ["001", "002"],
                "cad": ["yes", "no"],
                "age": ["61", "55"],
                "sex": ["M", "F"],
                "diabetes": ["no", "yes"],
            }
        ),
    ),
    Template(
        "Perfusion from SPECT",
        "images",
        "A row for each montage of stress and rest slices. With no sheet, put the pictures in folders named "
        "`normal`, `ischemia` and `infarction`, each under its patient's id.",
        pl.DataFrame(
            {
                "patient_id": ["001", "002"],
                "modality": ["spect", "spect"],
                "perfusion": ["ischemia", "normal"],
                "file": ["001.png", "002.png"],
            }
        ),
    ),
    Template(
        "Macular edema from retinal OCT",
        "images",
        "A row for each B-scan from before treatment, with its central thickness before and after. CADNet "
        "also needs a `mask` of the retina for the scans of several patients.",
        pl.DataFrame(
            {
                "patient_id": ["001", "001"],
                "modality": ["retinal-oct", "retinal-oct"],
                "eye": ["left", "left"],
                "slice": ["1", "2"],
                "thickness_before_um": ["412", "430"],
                "thickness_after_um": ["340", "362"],
                "file": ["001-1.png", "001-2.png"],
                "mask": ["001-1-mask.png", "001-2-mask.png"],
            }
        ),
    ),
)
