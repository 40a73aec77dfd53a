"""What an import says about its cases, in a few lines however many they are."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from registry.profiles import Profile
from registry.readers.messages import some
from registry.readers.pullbacks.pullback import GIVEN

Remarks = defaultdict[str, list[str]]
"""The cases of which each thing is to be said."""


def describe_pullbacks(profiles: Sequence[Profile]) -> list[str]:
    """What newly read pullbacks rest on."""

    def tally(words: Callable[[Profile], str | None]) -> str:
        counts = Counter(filter(None, map(words, profiles))).most_common()
        return "; ".join(text + f" in {count}" * (len(profiles) > 1) for text, count in counts)

    def end(profile: Profile) -> str:
        source = "as the lesions table says" if profile.facts["direction"].source == GIVEN else "assumed"
        frame = f", {profile.facts['proximal_end'].value}" * (len(profiles) == 1)
        return f"the {'lowest' if profile.frames.numbers_rise else 'highest'} frame numbers ({source}{frame})"

    def spacing(name: str) -> str:
        values = defaultdict(list)
        for profile in profiles:
            if fact := profile.facts.get(name):
                values[fact.source].append(f"{fact.value:.4g}")
        return "; ".join(
            f"{' to '.join(dict.fromkeys([min(found, key=float), max(found, key=float)]))} mm ({source})"
            + f" in {len(found)}" * (len(profiles) > 1)
            for source, found in values.items()
        )

    notes = []
    if profiles:
        notes.append(
            f"Proximal end: {tally(end)}. To change it, give `direction` or flip it on the Review page."
        )
        spacings = {"Pixel": spacing("pixel_spacing_mm"), "Frame": spacing("frame_spacing_mm")}
        notes.append(" ".join(f"{name} spacing: {text}." for name, text in spacings.items() if text))
    return notes


def to_notes(remarks: Remarks) -> list[str]:
    return [f"{some(sorted(set(case_ids)))}: {remark}" for remark, case_ids in remarks.items()]
