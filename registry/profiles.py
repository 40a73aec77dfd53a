"""Stored lumen profiles, each with the history of its review."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property

import numpy as np
import polars as pl

from registry.lumen.frames import Frames
from registry.lumen.history import Edit, replay, standing
from registry.lumen.profile import Limits, Lumen, derive
from registry.observations import observe
from registry.readers.columns import Values
from registry.readers.fact import Fact
from registry.readers.records import Column
from registry.store import transaction

_LISTS = {field.name: pl.List(pl.Float64) for field in fields(Frames)} | {
    "frame": pl.List(pl.Int64),
    "status": pl.List(pl.String),
}


@dataclass(frozen=True)
class Profile:
    """A lesion's frames as they were read, which no edit changes. `file` holds its `Views`, if it has any."""

    patient_id: str
    case_id: str
    frames: Frames
    limits: Limits = field(default_factory=Limits)
    facts: dict[str, Fact] = field(default_factory=dict)
    notes: Sequence[str] = ()
    signature: str = ""
    file: str | None = None
    history: Sequence[Edit] = ()

    @cached_property
    def lumen(self) -> Lumen:
        return derive(self.frames, self.limits, replay(self.history, self.frames, self.unit_mm))

    @property
    def unit_mm(self) -> float:
        """The size of the source's own unit of length: a pixel, for images."""
        fact = self.facts.get("pixel_spacing_mm") or self.facts.get("contour_scale_mm")
        return float(fact.value) if fact else 1.0

    @property
    def reviewed(self) -> bool:
        return any(edit.action == "reviewed" for edit in standing(self.history))


def store_profiles(dataset: str, profiles: Sequence[Profile]) -> None:
    """Store these in place of their lesions' earlier ones, and their measurements as variables."""
    if not profiles:
        return
    ids = pl.DataFrame(
        [(each.patient_id, each.case_id) for each in profiles], ["patient_id", "case_id"], orient="row"
    )
    rows = ids.with_columns(
        *(
            pl.Series(name, [getattr(each.frames, name).tolist() for each in profiles], kind)
            for name, kind in _LISTS.items()
        ),
        limits=pl.Series([json.dumps(asdict(each.limits)) for each in profiles]),
        facts=pl.Series(
            [json.dumps({name: asdict(fact) for name, fact in each.facts.items()}) for each in profiles]
        ),
        notes=pl.Series([list(each.notes) for each in profiles], dtype=pl.List(pl.String)),
        signature=pl.Series([each.signature for each in profiles]),
        file=pl.Series([each.file for each in profiles], dtype=pl.String),
        resampled_mm=pl.Series([each.lumen.radius_mm.tolist() for each in profiles]),
        certainty=pl.Series([each.lumen.certainty for each in profiles]),
        reviewed=pl.Series([each.reviewed for each in profiles]),
    )
    edits = [
        (each.patient_id, each.case_id, number, edit.made_at, edit.action, json.dumps(edit.details))
        for each in profiles
        for number, edit in enumerate(each.history, 1)
    ]
    measured = pl.DataFrame([each.lumen.measurements for each in profiles])
    with transaction() as database:
        database.execute(
            "DELETE FROM profiles WHERE dataset = $dataset AND case_id IN (SELECT case_id FROM ids)",
            dataset=dataset,
            ids=ids,
        )
        database.insert("profiles", rows, dataset=dataset)
        if edits:
            database.execute(
                """INSERT INTO edits BY NAME SELECT $dataset AS dataset, * FROM history
                   ANTI JOIN (FROM edits WHERE dataset = $dataset) USING (case_id, number)""",
                dataset=dataset,
                history=pl.DataFrame(
                    edits, ["patient_id", "case_id", "number", "made_at", "action", "details"], orient="row"
                ),
            )
        observe(
            dataset,
            ids,
            [
                Column(each.name, "lesion", Values.of_numbers(each.round(6)), "measurement")
                for each in measured
            ],
        )


def resampled_profiles(dataset: str, case_ids: pl.Series) -> dict[str, np.ndarray]:
    """The radius every 0.2 mm, for those of these lesions that have a profile."""
    with transaction() as database:
        rows = database.frame(
            "SELECT case_id, resampled_mm FROM profiles SEMI JOIN ids USING (case_id) WHERE dataset = $dataset",
            dataset=dataset,
            ids=case_ids.to_frame("case_id"),
        )
    return {
        case_id: radii.to_numpy()
        for case_id, radii in zip(rows["case_id"], rows["resampled_mm"], strict=True)
    }


def load_profiles(dataset: str, case_id: str | None = None) -> list[Profile]:
    """One lesion's profile, or every lesion's, in order of id."""
    chosen = "WHERE dataset = $dataset AND case_id = coalesce($case_id, case_id)"
    with transaction() as database:
        rows = database.frame(
            f"FROM profiles {chosen} ORDER BY patient_id, case_id", dataset=dataset, case_id=case_id
        )
        edits = database.records(f"FROM edits {chosen} ORDER BY number", dataset=dataset, case_id=case_id)
    histories = defaultdict(list)
    for edit in edits:
        histories[edit["case_id"]].append(Edit(edit["made_at"], edit["action"], json.loads(edit["details"])))
    return [
        Profile(
            row["patient_id"],
            row["case_id"],
            Frames(
                **{name: np.array(row[name], dtype=float if name == "radius_mm" else None) for name in _LISTS}
            ),
            Limits(**json.loads(row["limits"])),
            {name: Fact(**fact) for name, fact in json.loads(row["facts"]).items()},
            row["notes"],
            row["signature"],
            row["file"],
            histories[row["case_id"]],
        )
        for row in rows.iter_rows(named=True)
    ]
