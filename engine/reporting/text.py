"""Numbers and states in the user's words."""

from typing import NamedTuple

from engine.evaluation.intervals import Estimate

NOT_ESTIMABLE = "not estimable"
SIMULATED = "Simulated data: these figures show that the software works, and nothing about patients."
SHARED_PHYSICS = (
    "The simulator and this model share their physics, so this accuracy proves only that fitting works."
)
ACROSS_CENTRES = (
    "Whole groups were held out, so read the AUC within centres. The pooled AUC also compares patients of "
    "different groups, and is distorted where their prevalences differ."
)
BELOW_CHANCE = (
    "An AUC under 0.5 most often means that the model has learnt nothing, and not that its scores are reversed: "
    "holding out a positive case leaves fewer to train on, which lowers that case's score."
)
EQUAL_AREA = (
    "The minimal lumen diameter is that of a circle with the minimal lumen area, not the shortest chord."
)
OPTIMISTIC = "Optimistic: the published protocol may choose with the held-out results in sight."


class Metric(NamedTuple):
    """`decimals` is None for a share, shown in per cent."""

    title: str
    help: str
    decimals: int | None = None


METRICS = {
    "auc_within": Metric("AUC within centres", "The mean AUC of the held-out groups, each by itself.", 3),
    "auc": Metric("AUC", "How often a positive case scores above a negative one; 0.5 is chance.", 3),
    "accuracy": Metric("Accuracy", "The share of cases classified correctly."),
    "sensitivity": Metric("Sensitivity", "The share of positive cases that were found."),
    "specificity": Metric("Specificity", "The share of negative cases that were called negative."),
    "ppv": Metric("PPV", "The share of positive calls that were right. It depends on prevalence."),
    "npv": Metric("NPV", "The share of negative calls that were right. It depends on prevalence."),
    "balanced_accuracy": Metric("Balanced accuracy", "The mean of each class's share classified correctly."),
    "mae": Metric("Mean absolute error", "How far predicted FFR lies from measured FFR, on average.", 3),
    "me": Metric("Mean error", "Predicted minus measured FFR, on average.", 3),
    "mse": Metric("Mean squared error", "The mean square of predicted minus measured FFR.", 4),
    "correlation": Metric("Correlation", "Pearson's r between predicted and measured FFR.", 2),
    "wires_saved": Metric("Pressure wires saved", "The share of lesions decided without a wire."),
    "missed": Metric("Significant lesions missed", "The share of significant lesions that were ruled out."),
    "overcalled": Metric(
        "Other lesions overcalled", "The share of other lesions that were called significant."
    ),
    "wrong_without_wire": Metric(
        "Wrong without a wire", "The share of errors among lesions that got no wire."
    ),
}

COLUMN_TITLES = {
    "case_id": "Case",
    "label": "Truth",
    "ffr": "Measured FFR",
    "ffr_predicted": "Predicted FFR",
    "ffr_low": "90% interval, from",
    "ffr_high": "to",
    "member_deviation": "Members' SD",
    "unlike_training": "Unusual in",
}
COLUMN_HELP = {
    "score": "The model's probability of the positive class.",
    "cutoff": "From this score a case is called positive. It was set on training patients.",
    "ffr_low": "Nine in ten measured FFRs should fall within this interval.",
    "member_deviation": "How much the ensemble's members disagree on the score.",
    "triage": "Whether the lesion can be decided without a pressure wire, at the targets above.",
    "unlike_training": "Values far outside those that the model learnt from. Distrust such a score.",
    "in_training": "The model has seen this patient, so their score flatters it.",
    "fold": "The part of the cross-validation that held this patient out.",
}


def cases_text(cases: int, patients: int, level: str = "case") -> str:
    """
    >>> cases_text(102, 80, "lesion"), cases_text(1870, 1870, "patient"), cases_text(1, 1, "eye")
    ('102 lesions of 80 patients', '1,870 patients', '1 eye of 1 patient')
    """
    counts = {level: cases, "patient": patients}
    return " of ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())


def setting_text(name: str, value: object) -> str:
    """
    >>> setting_text("thickness_attention", False), setting_text("batch_size", 16)
    ('no thickness attention', 'batch size 16')
    """
    words = name.replace("_", " ")
    return f"{'with' if value else 'no'} {words}" if isinstance(value, bool) else f"{words} {value}"


def value_text(metric: str, value: float | None) -> str:
    if value is None:
        return NOT_ESTIMABLE
    decimals = METRICS[metric].decimals
    return f"{value:.1%}" if decimals is None else f"{value:z.{decimals}f}"


def interval_text(metric: str, estimate: Estimate | None) -> str:
    if estimate is None or estimate.low is None:
        return ""
    return f"{value_text(metric, estimate.low).removesuffix('%')} to {value_text(metric, estimate.high)}"


def estimate_text(metric: str, estimate: Estimate | None) -> str:
    """
    >>> estimate_text("accuracy", Estimate(0.7745, 0.6843, 0.8448))
    '77.5% (68.4 to 84.5%)'
    """
    value, interval = (
        value_text(metric, estimate.value if estimate else None),
        interval_text(metric, estimate),
    )
    return f"{value} ({interval})" if interval else value


def duration(seconds: float) -> str:
    """
    >>> duration(8), duration(200), duration(30_000)
    ('8 s', '3 min', '8.3 h')
    """
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def activity(status: str, done: float, seconds_left: float | None) -> str:
    if status == "queued":
        return "waiting its turn"
    return f"{done:.0%} done" + (f", about {duration(seconds_left)} left" if seconds_left is not None else "")
