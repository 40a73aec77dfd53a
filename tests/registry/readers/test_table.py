import csv
import io

import polars as pl
import pytest
import xlsxwriter
from hypothesis import example, given
from hypothesis import strategies as st

from engine.errors import InputError
from registry.readers.cells import to_numbers
from registry.readers.table import read_table

CLEAN = "patient_id,höhe,note\n007,1.5,µ\n8,1234.25,\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (CLEAN, "utf-16"),
        (CLEAN, "cp1252"),
        (CLEAN.replace("\n", "\r\n"), "utf-8"),
        (CLEAN.replace("\n", "\r"), "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-8"),
        ("patient_id;höhe;note\n007;1,5;µ\n8;1.234,25;n/a\n", "utf-8"),
        ('patient_id,höhe,note\n007,1.5,µ\n8,"1,234.25",?\n', "utf-8"),
        ("My study\n\n" + CLEAN + "\n,,\n", "utf-8"),
        (",patient_id,,höhe,note\n, 007 ,,1.5,µ\n\n,8,,1234.25,NA\n", "utf-8"),
        (",patient_id,höhe,note\n0,007,1.5,µ\n1,8,1234.25\n", "utf-8"),
    ],
)
def test_a_table_as_people_save_it_reads_like_the_clean_one(write, text, encoding):
    table = read_table(write("table.csv", text, encoding))
    assert table.cells.columns == ["patient_id", "höhe", "note"]
    assert table.cells["patient_id"].to_list() == ["007", "8"]
    assert table.numbers("höhe").to_list() == [1.5, 1234.25]
    assert table.cells["note"].to_list() == ["µ", None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("63,1,4\n44,1,3\n", "--columns"),
        ("a,a\n1,2\n", "two columns named 'a'"),
        ("a,b,c\n1,2,3\n1,2,3,4\n", "row 3: column 4 has a value but no name"),
        ('a,b\n1,"2\n3,4\n', "not a readable table"),
        ("a,b\n1,\0\0\n", "not text"),
    ],
)
def test_a_broken_table_is_refused_with_its_cause(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write("table.csv", text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("sign", "\N{MINUS SIGN}≥°±µ")
def test_a_lone_sign_is_not_taken_for_another_encoding(write, sign, encoding):
    table = read_table(write("t.csv", f"id,drift\n1,{sign}1\n2,{sign}2\n" + "3,1\n" * 20, encoding))
    assert table.cells["drift"][0] == f"{sign}1"


def test_a_title_above_a_table_with_no_header_is_no_row(write):
    table = read_table(write("t.csv", "My study,,,,\n\n1,50,,,\n2,60,1,1,1\n"), list("abcde"))
    assert (table.cells["a"].to_list(), table.rows.to_list()) == (["1", "2"], [3, 4])


def test_a_workbook_of_text_with_decimal_commas_has_points_for_thousands(tmp_path):
    pl.DataFrame({"bmi": ["29,4", "31,1"], "tg": ["1.050", "250"]}).write_excel(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").numbers("tg").to_list() == [1050, 250]


def test_errors_count_rows_as_the_user_sees_them(write):
    table = read_table(write("t.csv", "Title\n\nid,age,x\n1,50,1\n\n2,fifty,1\n"))
    with pytest.raises(InputError, match=r"t\.csv, row 6, column 'age': 'fifty' is not a number"):
        table.numbers("age")


def test_a_comma_that_could_mean_two_things_is_not_guessed(write):
    with pytest.raises(InputError, match="decimal mark or a thousands separator"):
        read_table(write("t.csv", "id;wbc\n1;7,800\n")).numbers("wbc")
    assert read_table(write("t.csv", "id;wbc;k\n1;7,800;4.1\n")).numbers("wbc")[0] == 7800
    assert read_table(write("t.csv", "id;wbc;k\n1;7,800;4,1\n")).numbers("wbc")[0] == 7.8


def test_a_workbook_with_two_tables_asks_which(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "About this file")
        for name in ("2020", "2021"):
            sheet = book.add_worksheet(name)
            sheet.write_row(2, 1, ["id", "year"])
            sheet.write_row(3, 1, [7, int(name)])
    with pytest.raises(InputError, match=r"\(2020, 2021\)"):
        read_table(path)
    table = read_table(path, sheet="2021")
    assert (table.cells.rows(), table.rows.to_list()) == ([("7", "2021")], [4])


words = st.text("abcé ,;\"'\n", min_size=1, max_size=8).map(lambda text: f"x{text}x")


@given(
    rows=st.lists(st.tuples(words, words, words), min_size=1, max_size=6), delimiter=st.sampled_from(",;\t")
)
@example(rows=[("x;x", "x\nx", "x;x")], delimiter=",")
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("a", "b", "c"), *rows])
    (path := tmp_path_factory.mktemp("t") / "t.csv").write_bytes(text.getvalue().encode())
    assert read_table(path).cells.rows() == rows


@given(st.floats(-1e9, 1e9).map(lambda number: round(number, 2)))
def test_both_ways_of_writing_a_number_agree(number):
    english = f"{number:,.2f}"
    german = english.translate(str.maketrans(",.", ".,"))
    assert to_numbers(pl.Series([english]), ".")[0] == to_numbers(pl.Series([german]), ",")[0] == number
