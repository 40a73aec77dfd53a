"""Counting the cases and values that an import adds, changes or removes."""

from collections import Counter
from collections.abc import Container

import polars as pl

from registry.readers.messages import counted
from registry.store import transaction

MOST_COLUMNS = 12


def content_hashes(dataset: str) -> dict[str, dict[str, int]]:
    """A hash of all that is stored about each patient, lesion and eye."""
    with transaction() as database:
        rows = database.execute(
            """WITH parts AS (
                   SELECT 'patients' AS level, patient_id AS id, 0 AS part FROM patients WHERE dataset = $dataset
                   UNION ALL SELECT 'lesions', case_id, 0 FROM lesions WHERE dataset = $dataset
                   UNION ALL SELECT level || 's', case_id, hash(variable, text) FROM observations
                       JOIN variables USING (dataset) WHERE dataset = $dataset AND variable = name
                   UNION ALL SELECT if(eye = '', 'patients', 'eyes'), case_id,
                       hash(signature, picture, visit, state, slice)
                       FROM scans WHERE dataset = $dataset
                   UNION ALL SELECT 'lesions', case_id, hash(resampled_mm) FROM profiles WHERE dataset = $dataset)
               SELECT level, id, sum(part) FROM parts GROUP BY ALL""",
            dataset=dataset,
        ).fetchall()
    contents: dict[str, dict[str, int]] = {"patients": {}, "lesions": {}, "eyes": {}}
    for level, case_id, content in rows:
        contents[level][case_id] = content
    return contents


def count_changes(
    before: dict[str, int], after: dict[str, int], given: Container[str], waiting: Container[str]
) -> Counter[str]:
    """Of one level's cases, those that the import gave or altered. `waiting` ones have a file yet to be read."""
    return Counter(
        "added"
        if case_id not in before
        else "unchanged"
        if before[case_id] == content and case_id not in waiting
        else "changed"
        for case_id, content in after.items()
        if case_id in given or before.get(case_id) != content
    ) + Counter(removed=len(before.keys() - after.keys()))


def value_hashes(dataset: str) -> pl.DataFrame:
    """A hash of each stored value, for `changed_columns` to compare with."""
    with transaction() as database:
        sql = "SELECT variable, case_id, hash(text) AS content FROM observations WHERE dataset = $dataset"
        return database.frame(sql, dataset=dataset)


def changed_columns(dataset: str, before: pl.DataFrame) -> tuple[list[str], list[str]]:
    """A note on the columns that differ for cases that were stored and still are, and a warning on labels."""
    if before.is_empty():
        return [], []
    after = value_hashes(dataset)
    with transaction() as database:
        rows = database.execute(
            """SELECT variable, coalesce(role = 'label', false), count(*), count(earlier.content)
               FROM earlier FULL JOIN later USING (variable, case_id)
               LEFT JOIN (FROM variables WHERE dataset = $dataset) ON variable = name
               WHERE earlier.content IS DISTINCT FROM later.content
                   AND case_id IN (SELECT case_id FROM earlier INTERSECT SELECT case_id FROM later)
               GROUP BY ALL ORDER BY 2 DESC, 3 DESC, 1""",
            dataset=dataset,
            earlier=before,
            later=after,
        ).fetchall()
    columns = [f"{name} ({count:,})" for name, _, count, _ in rows[:MOST_COLUMNS]]
    columns += [f"and {len(rows) - MOST_COLUMNS} more"] * (len(rows) > MOST_COLUMNS)
    labels = [f"{name} for {counted(lost, 'case')}" for name, is_label, _, lost in rows if is_label and lost]
    return (
        [f"Columns that change, and for how many cases: {', '.join(columns)}."] * bool(columns),
        [f"This changes stored labels: {', '.join(labels)}. Earlier runs used the old ones."] * bool(labels),
    )
