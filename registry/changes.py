"""Counting the cases that an import adds, changes or removes."""

from collections import Counter
from collections.abc import Container

from registry.store import transaction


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
