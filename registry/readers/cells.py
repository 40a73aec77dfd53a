"""What the text in a cell means: a number, yes or no, or nothing."""

import re
from collections.abc import Sequence
from typing import Literal

import polars as pl

DecimalMark = Literal[".", ","]

MISSING = ["", "?", "na", "n/a", "n.a.", "n.a", "#n/a", "nan", "null", "<na>", "."]
UNKNOWN = ["nd", "unknown", "missing", "not done", "not known", "pending"]
MISSING_NUMBER = ["-", "--", "\N{EN DASH}", "\N{EM DASH}", *UNKNOWN]
"""Among numbers these mean "no value"; among words they may be a category, such as the "-" of +/-."""
YES = ["yes", "y", "true", "1", "1.0"]
NO = ["no", "none", "n", "false", "0", "0.0"]

_GROUPED = r"^[+-]?[1-9]\d{{0,2}}(\{thousands}\d{{3}})+(\{decimal}\d*)?$"
_PLAIN = r"^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$"


def plain(name: str) -> str:
    """A header without its case, spacing and punctuation.

    >>> plain("Lumen area (mm²)")
    'lumenareamm2'
    """
    return re.sub(r"[\W_]", "", name.casefold().replace("²", "2")) or name


def variable_key(name: str) -> str:
    """`plain`, but with the signs that tell two variables apart.

    >>> len({variable_key(name) for name in ("Lymph #", "Lymph %", "lymph_%", "CD4+", "CD4-")})
    4
    """
    return plain(name) + "".join(re.findall(r"[%#+<>]|-$", name))


def decimal_mark(cells: pl.Series) -> DecimalMark | None:
    """The decimal mark that these cells show, or None where `1,234` could be read either way."""
    texts = cells.str.strip_chars_end(" %")
    counts: dict[DecimalMark, int] = {}
    for mark, other in ((".", ","), (",", ".")):
        fraction = texts.str.contains(rf"^[+-]?[\d{other}]*\{mark}\d+$")
        counts[mark] = int((fraction & ~_grouped(texts, thousands=mark)).sum())  # type: ignore[index]
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def ambiguous(cells: pl.Series, marks: str) -> pl.Series:
    """Where one of these marks is followed by exactly three digits, and so may mark decimals or thousands."""
    return cells.str.contains(rf"^[+-]?[1-9]\d{{0,2}}[{marks}]\d{{3}}$").fill_null(False)


def to_numbers(cells: pl.Series, mark: DecimalMark | None = None) -> pl.Series:
    """The cells as floats, null where they are not numbers. By default they show their own decimal mark.

    >>> to_numbers(pl.Series(["0,81", "1.234,5", "81 %", "<0.01"]), ",").to_list()
    [0.81, 1234.5, 81.0, None]
    """
    mark = mark or decimal_mark(cells) or "."
    thousands = "," if mark == "." else "."
    texts = cells.str.replace("\N{MINUS SIGN}", "-").str.strip_chars_end(" %")
    texts = texts.str.replace_all(r"(\d)[\s'\u2019](\d{3})\b", "${1}${2}")
    texts = texts.str.replace_all(thousands, "", literal=True).zip_with(_grouped(texts, thousands), texts)
    numbers = texts.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return numbers.set(~(texts.str.contains(_PLAIN) & numbers.is_finite()).fill_null(False), None)


def to_yes_no(cells: pl.Series) -> pl.Series:
    """1.0 for yes, 0.0 for no, null for anything else."""
    meanings = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
    return cells.str.to_lowercase().replace_strict(meanings, default=None, return_dtype=pl.Float64)


def to_text(numbers: pl.Series) -> pl.Series:
    """One spelling for each number, so that `3` and `3.0` are the same category."""
    return numbers.cast(pl.String).str.strip_suffix(".0")


def without(cells: pl.Series, words: list[str]) -> pl.Series:
    """Null where a cell is one of these words, whatever its case."""
    return cells.set(cells.str.to_lowercase().is_in(words).fill_null(False), None)


def hyphenated(cells: pl.Series) -> pl.Series:
    """
    >>> hyphenated(pl.Series(["Retinal OCT", "distal_to_proximal"])).to_list()
    ['retinal-oct', 'distal-to-proximal']
    """
    return cells.str.to_lowercase().str.replace_all(r"[\s_-]+", "-")


def among(cells: pl.Series, values: Sequence[str]) -> pl.Series:
    """Where a cell is one of these values, whatever its case, a full stop after it, or the spelling of its number."""
    wanted = pl.Series(values, dtype=pl.String).str.strip_chars()
    words, wanted_words = (each.str.to_lowercase().str.strip_suffix(".") for each in (cells, wanted))
    same_word = words.is_in(wanted_words.to_list())
    return (same_word | to_numbers(cells).is_in(to_numbers(wanted).drop_nulls().to_list())).fill_null(False)


def _grouped(texts: pl.Series, thousands: str) -> pl.Series:
    pattern = _GROUPED.format(thousands=thousands, decimal="." if thousands == "," else ",")
    return texts.str.contains(pattern).fill_null(False)
