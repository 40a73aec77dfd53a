"""Which lesions would need no pressure wire, and at what cost."""

import streamlit as st

from engine.evaluation.triage import Targets, triage_performance
from engine.reporting.tables import triage_table
from engine.workflows.results import Scores
from pages.parts.text import show_metrics, show_table


def choose_targets() -> Targets:
    """They follow the user between pages."""
    shares = [
        column.slider(
            f"{name.capitalize()} to keep",
            80,
            99,
            round(100 * default),
            format="%d%%",
            key=f"triage {name}",
            persist_state="session",
            help=f"The {name} of the whole strategy, with a wire for each lesion that the model leaves undecided.",
        )
        / 100
        for column, (name, default) in zip(st.columns(2, gap="large"), vars(Targets()).items(), strict=True)
    ]
    return Targets(*shares)


def show(results: Scores, targets: Targets | None = None) -> None:
    if results.held_out.assurance is None:
        st.info("A triage band is chosen on patients left out during training, so it needs a nested run.")
        return
    targets = targets or choose_targets()
    performance = triage_performance(results.held_out, targets)
    show_metrics(performance, tuple(performance))
    show_table(triage_table(results.held_out, targets))
    st.caption(
        "The band was chosen on training patients alone, and these figures are from the others. "
        "A target of 95% takes at least 19 training lesions of that class before any wire is saved, and 99% takes 99."
    )
