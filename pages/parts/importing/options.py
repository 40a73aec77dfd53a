"""A preview of the tables, and what the user says about their columns."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl
import streamlit as st

from engine.errors import InputError
from pages.parts.importing.source import Source
from pages.parts.memory import once
from pages.parts.text import escape
from registry.readers import fields, roles
from registry.readers.finding import find_tables
from registry.readers.ids import find_field
from registry.readers.options import ImportOptions
from registry.readers.table import Table

PREVIEW_ROWS = 100
MOST_VALUES = 50
OWN = "a variable"
_LABELLING = (["ffr"], ["pa", "pd"], ["cad"], ["cad_rads"], ["perfusion"], ["responsive"])
_FIELDS = [
    name
    for name in dict.fromkeys(
        (
            "patient_id",
            *fields.PATIENT_FIELDS,
            *fields.LESION_FIELDS,
            *fields.PROFILE_FIELDS,
            *fields.SCAN_FIELDS,
        )
    )
    if name != "source"
]


def pick_options(source: Source, columns: str, sheet: str, reading: object) -> ImportOptions:
    """The tables are read again whenever `reading` differs."""
    options = ImportOptions(columns=_items(columns, ","), sheet=sheet.strip() or None)
    tables = once(
        "tables",
        (source, options, reading),
        lambda: [each.table for each in find_tables(source.path, options, [])],
    )
    _show_preview(tables)
    described = [table for table in tables if not table.name.lower().startswith("variable")]
    headers = list(dict.fromkeys(header for table in described for header in table.cells.columns))
    key = f"{source.path} {headers}"

    left, right = st.columns(2)
    outcome = left.selectbox(
        "Outcome",
        headers,
        index=None,
        placeholder=_outcome_placeholder(described),
        help="The column that says who has obstructive coronary disease.",
        key=f"outcome {key}",
    )
    values = _values(tables, outcome).sort().head(MOST_VALUES).to_list() if outcome else []
    positive = right.multiselect(
        "Values that mean disease", values, disabled=not outcome, key=f"{outcome} {key}"
    )
    ignore = left.multiselect("Columns to leave out", headers, key=f"ignore {key}")
    categorical = right.multiselect("Columns whose numbers are categories", headers, key=f"categorical {key}")
    keep = []
    if identifying := [header for header in headers if roles.identifies(header)]:
        label = "Columns that may identify people are left out, unless you choose them here"
        keep = st.multiselect(label, identifying, key=f"keep {key}")
    options = replace(
        options, outcome=outcome, positive=positive, ignore=ignore, categorical=categorical, keep=keep
    )
    with st.expander("Match columns, missing codes and recoding"):
        overwrite = st.checkbox(
            "These files correct patients who are already stored",
            help="An import that gives most stored patients another sex, age or pictures is refused, since its "
            "ids may be other people's. Tick this if they are the same people.",
            key=f"over {key}",
        )
        return _matched(described, headers, replace(options, overwrite=overwrite), key)


def _outcome_placeholder(tables: Sequence[Table]) -> str:
    for names in _LABELLING:
        for table in tables:
            if all(found := [find_field(table, name) for name in names]):
                return f"Not needed: labels come from {' and '.join(filter(None, found))}"
    if any(table.find("modality") for table in tables):
        return "Not needed for scans: only for a CAD outcome"
    return "No label column was recognised: choose one"


def _show_preview(tables: Sequence[Table]) -> None:
    for tab, table in zip(st.tabs([escape(table.name) for table in tables]), tables, strict=True):
        tab.dataframe(
            table.cells.head(PREVIEW_ROWS),
            hide_index=True,
            height=38 + 35 * min(len(table.rows), 5),
            placeholder="",
        )
        tab.caption(f"{len(table.rows):,} rows, {table.cells.width:,} columns")


def _matched(tables: Sequence[Table], headers: list[str], options: ImportOptions, key: str) -> ImportOptions:
    def rows() -> pl.DataFrame:
        known = {find_field(table, name): name for name in reversed(_FIELDS) for table in tables}
        return pl.DataFrame(
            {
                "Column": header,
                "Examples": ", ".join(_values(tables, header).head(5)),
                "Read as": known.get(header, OWN),
                "Missing codes": "",
                "Recode": "",
            }
            for header in headers
        )

    found = once("columns", key, rows)
    edited = st.data_editor(
        found,
        hide_index=True,
        disabled=["Column", "Examples"],
        column_config={
            "Read as": st.column_config.SelectboxColumn(options=[OWN, *_FIELDS], required=True),
            "Missing codes": st.column_config.TextColumn(help="Values that mean “not recorded”: 0; -9"),
            "Recode": st.column_config.TextColumn(help="Replacements: Fmale=female; 1=male"),
        },
        key=f"matching {key}",
    )
    st.caption("Double-click a cell to change it. Missing codes: `0; -9`. Recoding: `Fmale=female; 1=male`.")
    mapping, missing, recode = {}, [], []
    for before, (header, _, field, codes, replacements) in zip(
        found["Read as"], pl.DataFrame(edited).rows(), strict=True
    ):
        if field != before:
            mapping[header] = f"{header} as recorded" if field == OWN else field
        missing += [(header, code) for code in _items(codes, ";")]
        for replacement in _items(replacements, ";"):
            old, equals, new = replacement.partition("=")
            if not equals:
                raise InputError(f"To recode {header!r}, write OLD=NEW, not {replacement!r}.")
            recode.append((header, old.strip(), new.strip()))
    return replace(options, mapping=mapping, missing=missing, recode=recode)


def _values(tables: Sequence[Table], header: str) -> pl.Series:
    columns = [table.cells[header] for table in tables if header in table.cells.columns]
    return pl.concat(columns).drop_nulls().unique(maintain_order=True)


def _items(text: str | None, separator: str) -> list[str]:
    return [item.strip() for item in (text or "").split(separator) if item.strip()]
