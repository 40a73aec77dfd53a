"""The content that the report also holds, on a page."""

from collections.abc import Sequence
from itertools import groupby

import streamlit as st

from engine.reporting.sections import Block, Caution, Command, Figure, Table
from pages.parts.text import escape, show_caveats, show_figure, show_table

_WIDEST_FIGURE = 780


def show_blocks(blocks: Sequence[Block], abreast: int = 1) -> None:
    """Figures that follow each other stand side by side, up to `abreast` of them. Cautions share one box."""
    for kind, run in groupby(blocks, type):
        found = list(run)
        if kind is Caution:
            show_caveats([each.text for each in found if isinstance(each, Caution)])
            continue
        width = min(abreast, len(found)) if kind is Figure else 1
        for start in range(0, len(found), width):
            for column, block in zip(st.columns(width, gap="medium"), found[start:], strict=False):
                with column:
                    _show(block)


def _show(block: Block) -> None:
    match block:
        case Table():
            with st.expander(escape(block.title)) if block.folded else st.container():
                if not block.folded:
                    st.markdown(f"**{escape(block.title)}**")
                show_table(block.rows)
                if block.caption:
                    st.caption(escape(block.caption))
        case Figure():
            st.markdown(f"**{escape(block.title)}**")
            with st.container(width=_WIDEST_FIGURE):
                show_figure(block.drawn)
            if words := f"{block.finding} {block.caption}".strip():
                st.caption(escape(words))
        case Command():
            st.code(block.text, language="bash", wrap_lines=True)
        case _:
            st.write(escape(block))
