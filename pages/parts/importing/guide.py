"""What to bring, for someone who has chosen no files yet."""

import streamlit as st

from pages.parts.text import offer_csv, show_table
from registry.templates import TEMPLATES


def show_guide() -> None:
    st.subheader("What to bring")
    st.caption(
        "Excel or CSV. Any further column becomes a variable to filter and learn from. The rows below are made "
        "up, and nothing is stored until you have seen what the import will do."
    )
    for tab, template in zip(st.tabs([each.title for each in TEMPLATES]), TEMPLATES, strict=True):
        with tab:
            st.markdown(template.about)
            show_table(template.example)
            empty = template.example.clear()
            offer_csv("Download an empty sheet", empty.write_csv, template.file_name, key=template.title)
