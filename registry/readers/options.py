"""What the user says about their tables at import, and its effect on a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from engine.errors import InputError
from registry.readers import cells
from registry.readers.table import Table


@dataclass(frozen=True)
class ImportOptions:
    """Columns are named as in the file, or as `mapping` renames them.

    Attributes:
        outcome: The column that says who has obstructive CAD, and `positive` the values that mean they do.
        columns: The header of files that have none.
        missing: Pairs of a column and a value that stands for "not recorded" in it.
        recode: Triples of a column, a value and its replacement.
        keep: Columns to import although they look as if they identify people.
        overwrite: Accept an import that gives most known patients another sex, age or pictures.
    """

    mapping: Mapping[str, str] = field(default_factory=dict)
    outcome: str | None = None
    positive: Sequence[str] = ()
    ignore: Sequence[str] = ()
    columns: Sequence[str] = ()
    missing: Sequence[tuple[str, str]] = ()
    recode: Sequence[tuple[str, str, str]] = ()
    categorical: Sequence[str] = ()
    keep: Sequence[str] = ()
    overwrite: bool = False
    sheet: str | None = None

    def header(self, table: Table, name: str) -> str | None:
        """The header of a named column in a table that `apply` has prepared."""
        renamed = {cells.plain(theirs): ours for theirs, ours in self.mapping.items()}
        return table.find(renamed.get(cells.plain(name), name), name)

    def check(self, tables: Sequence[Table]) -> None:
        """Refuse a column that none of the tables has: it is a typing mistake."""
        if self.positive and not self.outcome:
            raise InputError("--positive needs --outcome to name its column.")
        named = [
            *self.ignore,
            *self.categorical,
            *self.keep,
            *(item[0] for item in (*self.missing, *self.recode)),
        ]
        targets = {cells.plain(ours) for ours in self.mapping.values()}
        named = [name for name in (*named, self.outcome) if name and cells.plain(name) not in targets]
        for name in (*self.mapping, *named):
            if not any(table.find(name) for table in tables):
                tables[0].require(name)

    def apply(self, table: Table) -> Table:
        """Rename columns, leave out ignored ones, and replace values."""
        renames = {header: ours for theirs, ours in self.mapping.items() if (header := table.find(theirs))}
        ignored = {header for name in self.ignore if (header := table.find(name))}
        names = [renames.get(header, header) for header in table.cells.columns if header not in ignored]
        for ours in renames.values():
            if sum(cells.plain(name) == cells.plain(ours) for name in names) > 1:
                raise InputError(f"{table.name} would have two columns named {ours!r}: ignore one of them.")
        table = table.with_cells(table.cells.drop(ignored).rename(renames, strict=False))
        for name, old, new in [*((*pair, None) for pair in self.missing), *self.recode]:
            if header := self.header(table, name):
                texts = table.cells[header]
                table = table.with_cells(table.cells.with_columns(texts.set(cells.among(texts, [old]), new)))
        return table
