"""Work that a page need not do again at every click."""

from collections.abc import Callable
from typing import TypeVar

import streamlit as st

Result = TypeVar("Result")


def once(name: str, inputs: object, work: Callable[[], Result]) -> Result:
    """What `work` gave for these inputs, kept in this tab's memory alone."""
    if name not in st.session_state or st.session_state[name][0] != inputs:
        st.session_state.pop(name, None)
        st.session_state[name] = (inputs, work())
    return st.session_state[name][1]


def forget(*names: str) -> None:
    for name in names:
        st.session_state.pop(name, None)
