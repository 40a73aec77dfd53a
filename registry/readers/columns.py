"""One column of a patients or lesions table, as validated numbers or categories."""

from dataclasses import dataclass

import polars as pl

from registry.readers import cells, dates, fields, roles
from registry.readers.table import Table

RANGES = {"age": (0, 120), "pa": (20, 300), "pd": (5, 300), "drift": (-30, 30)}
FFR_RANGE = (0.1, 1.1)
SMALLEST_DRIFT_MMHG = 2
_WITH_UNIT = r"^[+-]?\d[\d.,]* ?([\p{L}°][^ ]*)$"


@dataclass(frozen=True)
class Values:
    """Each cell as text and, where it is one, as a number (yes is 1 and no is 0). Null text is missing."""

    text: pl.Series
    number: pl.Series
    is_date: bool = False

    @classmethod
    def of_numbers(cls, numbers: pl.Series) -> "Values":
        numbers = numbers.cast(pl.Float64)
        return cls(cells.to_text(numbers), numbers)

    @classmethod
    def of_words(cls, words: pl.Series, is_date: bool = False) -> "Values":
        return cls(words, pl.Series(dtype=pl.Float64).clear(len(words)), is_date)


def read_values(table: Table, header: str, name: str, categorical: bool, notes: list[str]) -> Values:
    """The column under `header`, which holds the field or variable `name`."""
    if name == "ffr" or name == "measured_ffr":
        return Values.of_numbers(_ffr(table, header))
    if name == "cad":
        advice = f": name the values that mean disease with --outcome {header} --positive"
        return Values.of_numbers(table.answers(header, advice))
    if name == "cad_rads":
        return Values.of_numbers(_cad_rads(table, header))
    if name in RANGES and not categorical:
        values, (low, high) = _variable(table, header, False, notes), RANGES[name]
        if values.number.count() or name != "age":  # Age may come in bands.
            plausible = values.number.is_between(low, high).fill_null(False)
            table.refuse(
                header, values.text.is_not_null() & ~plausible, f"is not a number from {low} to {high}"
            )
        return values
    if found := dates.readings(table.cells[header], serials=roles.reason_in_name(name) == "a date"):
        if len(found) > 1:
            row = int((found[0] != found[1]).arg_true()[0])
            notes.append(
                f"{table.name}, row {table.rows[row]}, column {header!r}: {table.cells[header][row]!r} may have "
                "the day or the month first, so the column is kept as written. Save dates like 2024-01-31."
            )
        return Values.of_words(table.cells[header] if len(found) > 1 else found[0], is_date=True)
    if name in fields.SPELLINGS:
        return _spelled(table, header, fields.SPELLINGS[name], notes)
    return _variable(table, header, categorical, notes)


def read_outcome(table: Table, header: str, named_values: bool) -> Values:
    """The column that `--outcome` names. An outcome that is not known is missing, never negative."""
    texts = table.cells[header]
    unknown = cells.UNKNOWN if (texts == "+").any() else cells.MISSING_NUMBER
    table = table.with_cells(table.cells.with_columns(cells.without(texts, unknown)))
    return (
        _variable(table, header, True, []) if named_values else read_values(table, header, "cad", False, [])
    )


def corrected_ffr(pa: pl.Series, pd: pl.Series, drift: pl.Series) -> pl.Series:
    """(Pd + drift) / Pa to two decimals, where the drift is large enough to matter (FFR feature vote paper)."""
    correction = drift.fill_null(0) * (drift.abs() >= SMALLEST_DRIFT_MMHG).fill_null(False)
    return ((pd + correction) / pa + 1e-9).round(2)


def _ffr(table: Table, header: str) -> pl.Series:
    numbers, (low, high) = table.numbers(header), FFR_RANGE
    fractions = (numbers / 100).zip_with(numbers > 100 * low, numbers).round(6)
    table.refuse(header, ~fractions.is_between(low, high), f"is not an FFR, which lies from {low} to 1")
    return fractions


def _cad_rads(table: Table, header: str) -> pl.Series:
    """Grades 0 to 5, with or without a letter or modifiers. N, for a scan that cannot be read, is missing."""
    grades = (
        table.cells[header]
        .str.to_uppercase()
        .str.extract(r"^(?:CAD.?RADS\s*)?([0-5N])(?:[.,]0|[AB])?\s*(/.*)?$")
    )
    table.refuse(header, grades.is_null() & table.cells[header].is_not_null(), "is not a CAD-RADS grade")
    return grades.cast(pl.Float64, strict=False)


def _spelled(table: Table, header: str, spellings: dict[str, str], notes: list[str]) -> Values:
    texts = table.cells[header]
    numbers = cells.to_numbers(texts)
    texts = cells.to_text(numbers).fill_null(texts)
    standard = {text: spellings.get(cells.plain(text), text) for text in texts.drop_nulls().unique()}
    if unknown := sorted(set(standard.values()) - set(spellings.values())):
        notes.append(
            f"{header!r} keeps {', '.join(map(repr, unknown[:8]))} as written. "
            f'To change one: --recode "{header}:{unknown[0]}=NEW".'
        )
    return Values.of_words(texts.replace(standard))


def _variable(table: Table, header: str, categorical: bool, notes: list[str]) -> Values:
    texts = table.cells[header]
    numbers, other = table.parse(header)
    per_cent = texts.str.ends_with("%")
    if per_cent.any():
        table.refuse(
            header, ~per_cent & (numbers > 0) & (numbers < 1), "may be a fraction, among values in per cent"
        )
    if not other.any() and numbers.count():
        return Values.of_numbers(numbers)
    answers = cells.to_yes_no(texts)
    says_yes = (answers == 1).any() or not (texts.str.to_lowercase() == "none").any()
    if (
        answers.count()
        and says_yes
        and not (other & answers.is_null()).any()
        and not (numbers != answers).any()
    ):
        return Values.of_numbers(answers)
    if categorical or numbers.count() <= other.sum():
        words = texts.str.replace_all(r"\s+", " ")
        units = words.drop_nulls().str.extract(_WITH_UNIT)
        if not categorical and units.n_unique() == 1 and units[0]:
            notes.append(
                f"{header!r} is read as categories, since its cells hold the unit {units[0]!r}. "
                "For numbers, move the unit to the header."
            )
        return Values(cells.to_text(numbers).fill_null(words), numbers)
    unbounded = texts.str.strip_chars_start("<>=≤≥ ")
    bounds = table.with_cells(table.cells.with_columns(unbounded)).parse(header)[0]
    fix = f'is not a number, unlike most of the column: correct it, or add --missing "{header}=VALUE" or --categorical'
    table.refuse(header, other & bounds.is_null(), fix)
    notes.append(
        f"{header!r} has {other.sum()} values such as {texts.filter(other)[0]!r}, each read as its bound."
    )
    return Values(texts.zip_with(other, cells.to_text(bounds)), bounds)
