"""A report's files: one page that needs nothing else to open, a workbook of its tables, and its figures."""

import base64
import io
import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import jinja2
import xlsxwriter

from engine.reporting.sections import Block, Chapter, Figure, Table, unbroken

PAGE, WORKBOOK = "report.html", "tables.xlsx"
SIGNATURE = '<meta name="generator" content="Coronet">'
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,8})(\.(\d{1,6}))?")


def report_files(title: str, subtitle: str, chapters: Sequence[Chapter]) -> dict[str, bytes]:
    """By relative path. Tables and figures have the same numbers in every file."""
    from engine.reporting.figures.vector import vector_files  # matplotlib would slow every page.

    files: dict[str, bytes] = {}
    tables: list[tuple[Table, str]] = []
    figures = count(1)

    def place(block: Block, chapter: Chapter) -> dict[str, Any]:
        mark = " · ".join(chapter.marks)
        placed: dict[str, Any] = {"kind": type(block).__name__, "block": block, "mark": mark}
        if isinstance(block, Table):
            tables.append((block, mark))
            placed["number"] = len(tables)
        elif isinstance(block, Figure):
            placed["number"], drawn = next(figures), vector_files(block.drawn, mark)
            words = re.sub(r"[^a-z0-9]+", "-", block.title.lower()).strip("-")
            stem = f"figures/{placed['number']:02}-{chapter.name}-{words}"
            files.update({f"{stem}.{form}": content for form, content in drawn.items()})
            placed["image"] = base64.b64encode(drawn["svg"]).decode()
        return placed

    laid_out = [
        (
            chapter,
            {name: [place(each, chapter) for each in blocks] for name, blocks in chapter.sections.items()},
        )
        for chapter in chapters
    ]
    source = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    page = jinja2.Template(
        source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    ).render(
        title=title,
        subtitle=subtitle,
        marks=list(dict.fromkeys(mark for chapter in chapters for mark in chapter.marks)),
        chapters=laid_out,
        unbroken=unbroken,
    )
    return {PAGE: page.encode(), WORKBOOK: _workbook(tables), **files}


def _workbook(tables: Sequence[tuple[Table, str]]) -> bytes:
    """A sheet a table. Cells are written as text or as numbers, so none can be a formula or a link."""
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"in_memory": True}) as book:
        bold, header = book.add_format({"bold": True}), book.add_format({"bold": True, "bottom": 1})
        warning = book.add_format({"font_color": "#B34700"})
        by_decimals = [
            book.add_format({"num_format": f"{0:.{decimals}f}", "align": "left"}) for decimals in range(7)
        ]
        for number, (table, mark) in enumerate(tables, 1):
            sheet = book.add_worksheet(f"{number} {re.sub(r'[^A-Za-z0-9 -]', '', table.title)}"[:31].strip())
            sheet.write_string(0, 0, f"Table {number}. {table.title}", bold)
            sheet.write_string(1, 0, mark, warning)
            for column, values in enumerate(table.rows):
                cells = ["" if cell is None else str(cell) for cell in values]
                sheet.set_column(column, column, min(max(map(len, [values.name, *cells])) + 2, 70))
                sheet.write_string(2, column, values.name, header)
                for row, cell in enumerate(cells, 3):
                    if plain := _PLAIN_NUMBER.fullmatch(cell):
                        sheet.write_number(row, column, float(cell), by_decimals[len(plain[3] or "")])
                    elif cell:
                        sheet.write_string(row, column, cell)
            sheet.write_string(len(table.rows) + 4, 0, table.caption)
    return buffer.getvalue()
