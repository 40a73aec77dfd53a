"""An import from its files to its summary."""

import re
from collections.abc import Collection
from functools import partial

import polars as pl
import streamlit as st

from engine.errors import InputError
from engine.workflows.importing import import_study
from pages.parts.choices import remember
from pages.parts.importing.guide import show_guide
from pages.parts.importing.options import pick_options
from pages.parts.importing.source import Source, pick_source
from pages.parts.memory import once
from pages.parts.text import escape
from registry.datasets import list_datasets
from registry.importing import Summary
from registry.intake import Spacings
from registry.readers.finding import NoSpreadsheet
from registry.readers.messages import counted, some
from registry.readers.pullbacks.pullback import explain_stride

MOST_FAILURES_IN_FULL = 5
_SPACINGS = {"pixel_spacing_mm": "Pixel spacing (mm)", "frame_spacing_mm": "Frame spacing (mm)"}
_WIDGETS = {
    r"--columns": "“Column names”",
    r"--sheet": "“Sheet”",
    r"--outcome( .+?(?= --positive))?": "“Outcome”",
    r"(?<=”) --positive": " and “Values that mean disease”",
    r"--categorical": "“Columns whose numbers are categories”",
    r'add --missing "([^"]*)=(?!VALUE")([^"=]*)"': r"enter \2 as a missing code of \1, under “Match columns”",
    r'--missing( "[^"]*")?': "a missing code",
    r'--recode( "[^"]*")?': "use “Recode”",
    r'--map( "[^"]*")?': "“Match columns”",
    r"--ignore (it|the column)": r"put \1 in “Columns to leave out”",
    r"--keep COLUMN": "choose it in “Columns that may identify people”",
    r"add --overwrite": "tick “These files correct patients who are already stored”, under “Match columns”",
    r"with `coronet variables`": "under “Variables and deleting”",
}


def show_import() -> None:
    outcome = st.container()
    try:
        if source := pick_source():
            st.session_state.pop("imported", None)
            _prepare(source)
        elif "imported" not in st.session_state:
            show_guide()
    except InputError as error:
        st.error(_in_page_words(str(error)))
        if isinstance(error, NoSpreadsheet):
            show_guide()
    if imported := st.session_state.get("imported"):
        with outcome:
            _show_outcome(*imported)


def _prepare(source: Source) -> None:
    left, middle, right = st.columns([2, 4, 2])
    name = left.text_input(
        "Dataset name",
        source.name,
        help="A new name, or an existing one to add to it.",
        key=f"name {source.name}",
    ).strip()
    columns = middle.text_input("Column names", placeholder="Only for files with no header: age, sex, …")
    sheet = right.text_input("Sheet", placeholder="Only if there are several")
    reading = st.session_state.get("reading", 0)
    options = pick_options(source, columns, sheet, reading)
    run = partial(import_study, [source.path], name, options, uploaded=source.staging is not None)
    known = next((each for each in list_datasets() if each.name == name), None)
    inputs = (source, name, options, known, reading)

    st.subheader("What this import will do")
    with st.spinner("Checking the files"):
        plan = once("plan", inputs, partial(run, dry_run=True))
        asked = plan.need_spacing
        if spacings := _ask_for_spacing(asked, plan.strides, source.path):
            plan = once("spaced plan", (inputs, spacings), partial(run, dry_run=True, spacings=spacings))
    st.info(escape(f"{'Update' if known else 'New dataset'} {name}: {plan}."))
    if known and known.simulated:
        st.warning("This dataset is simulated, and whatever joins it will be marked as simulated too.")
    _show_remarks(plan, "Will not be imported", asked)
    with st.container(horizontal=True):
        pressed = st.button("Import", type="primary")
        if not source.staging and st.button("Read the files again"):
            st.session_state["reading"] = reading + 1
            st.rerun()
    if pressed:
        bar = st.progress(0.0, "Importing. Keep this page open.")
        summary = run(
            spacings=spacings,
            watch=lambda done, total: bar.progress(
                done / total, f"Reading pullbacks and images: {done} of {total}"
            ),
        )
        st.session_state.update(imported=(name, summary), imports=st.session_state.get("imports", 0) + 1)
        remember(dataset=name)
        st.rerun()


def _ask_for_spacing(needed: dict[str, tuple[str, ...]], strides: dict[str, int], key: object) -> Spacings:
    """A value for all fills only what each lesion lacks, so it never overrides a file's own spacing."""
    if not needed:
        return {}
    titles = {
        name: title for name, title in _SPACINGS.items() if any(name in names for names in needed.values())
    }
    with st.container(border=True):
        st.write(
            f"**The spacing of {counted(len(needed), 'pullback')} is not known.** "
            f"The console or the export's report states it{', but mind the frames left out' * bool(strides)}."
        )
        for stride in sorted(set(strides.values())):
            lesions = some([case_id for case_id in strides if strides[case_id] == stride])
            st.warning(escape(f"{lesions}: {explain_stride(stride)}"))
        for_all = {
            name: column.number_input(
                title,
                0.0001,
                value=None,
                step=0.001,
                format="%.5f",
                key=f"{name} {key}",
                persist_state="page",
            )
            for column, (name, title) in zip(st.columns(2), titles.items(), strict=False)
        }
        rows = pl.DataFrame({"Lesion": list(needed)}).with_columns(
            pl.Series(
                name, [for_all[name] if name in names else None for names in needed.values()], pl.Float64
            )
            for name in titles
        )
        if len(needed) > 1:
            config = {
                name: st.column_config.NumberColumn(title, min_value=0.0001, format="%.5f")
                for name, title in titles.items()
            }
            edited = st.data_editor(
                rows, hide_index=True, disabled=["Lesion"], column_config=config, placeholder=""
            )
            rows = pl.DataFrame(edited)
    given = {
        row["Lesion"]: {name: row[name] for name in titles if row[name]}
        for row in rows.fill_nan(None).iter_rows(named=True)
    }
    return {case_id: spacing for case_id, spacing in given.items() if spacing}


def _show_outcome(name: str, summary: Summary) -> None:
    (st.warning if summary.failures else st.success)(escape(f"Imported into {name}: {summary}."))
    _show_remarks(summary, "Not imported")
    with st.container(horizontal=True):
        link = partial(st.page_link, icon=":material/arrow_forward:", query_params={"dataset": name})
        if summary.counts["pullbacks"]:
            link("pages/review.py", label="Review the lumens")
        link("pages/cohort.py", label="See the cohort")
        if summary.trainable:
            link("pages/train.py", label="Train a model")
        else:
            link("pages/predict.py", label="Predict with a finished model")
    st.divider()


def _show_remarks(summary: Summary, refused: str, asked: Collection[str] = ()) -> None:
    """`asked` are the lesions whose spacing has boxes above."""
    for warning in summary.warnings:
        st.warning(_in_page_words(_pointing_at_boxes(warning, asked)))
    if summary.failures:
        with st.container(
            height=300 if len(summary.failures) > MOST_FAILURES_IN_FULL else "content", border=False
        ):
            st.error(
                f"**{refused}**\n" + _bullets([_pointing_at_boxes(each, asked) for each in summary.failures])
            )
    if summary.notes:
        st.markdown(_bullets(summary.notes))


def _pointing_at_boxes(message: str, asked: Collection[str]) -> str:
    if not any(case_id in message for case_id in asked):
        return message
    for name, title in _SPACINGS.items():
        message = message.replace(name, f"“{title}”")
    return message.replace(" in the lesions table", " above")


def _bullets(lines: list[str]) -> str:
    return "".join(f"\n- {_in_page_words(line)}" for line in lines)


def _in_page_words(message: str) -> str:
    """Messages name the command's options, for which this page has widgets."""
    for option, widget in _WIDGETS.items():
        message = re.sub(option, widget, message)
    return escape(message.replace("`", ""))
