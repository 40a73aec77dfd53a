"""Performance within subgroups: the paper's, or by any variable."""

import streamlit as st

from engine.reporting.figures.performance import forest
from engine.reporting.tables import subgroup_table
from engine.reporting.text import METRICS
from engine.tasks import GRAY_ZONE
from engine.workflows.results import Scores
from pages.parts.text import escape, show_figure, show_table
from registry.variables import titles


def show(results: Scores) -> None:
    overall = results.summary
    left, right = st.columns([4, 1])
    names = left.multiselect(
        "Subgroups by",
        list(named := titles(results.variables)),
        results.default_subgroups,
        named.__getitem__,
        key=f"subgroups {results.dataset} {results.task.name}",
    )
    shown = [name for name in ("accuracy", "auc", "sensitivity", "specificity") if name in overall]
    metric = right.selectbox("Forest plot of", shown, format_func=lambda name: METRICS[name].title)
    zone = GRAY_ZONE
    if "ffr" in names:
        zone = left.slider("Gray zone of FFR", 0.70, 0.90, GRAY_ZONE, 0.01, width=400)
    groups = results.subgroups(names, zone)
    if not groups:
        return
    estimate = overall[metric]
    show_figure(forest(groups, metric, estimate.value if estimate else None))
    st.caption(
        "The dotted line is all cases. Small subgroups differ by chance: look at the intervals, not the order."
    )
    for title, parts in groups.items():
        st.markdown(f"**{escape(title)}**")
        show_table(subgroup_table(parts))
