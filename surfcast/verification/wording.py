"""A verification in sentences, which the terminal and the report share."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from surfcast.contract import format_time
from surfcast.text import CHANNEL_NAMES, guidance_in_words
from surfcast.verification.verify import Row, Verification


def _amount(number: float, unit: str) -> str:
    """A figure with its unit, to two decimals or, if it is small, to two digits."""
    return f"{number:.2g} {unit}" if 0 < abs(number) < 0.1 else f"{number:.2f} {unit}"


def kinds_of_data(verification: Verification) -> str:
    return f"{verification.data} data, {guidance_in_words(verification.guidance)}"


def _against_baseline(row: Row) -> str:
    if (skill := row["skill_unclipped"]) is None:
        return "There is no baseline to hold that against."
    passthrough = row["passthrough_mae"]
    if passthrough is not None and passthrough < row["persistence_mae"]:
        baseline = "using the guidance untouched"
    else:
        baseline = "repeating the last observation"
    if round(skill, 2) == 0:
        return f"That is no better than {baseline}."
    return f"That is {abs(skill):.0%} {'less' if skill > 0 else 'more'} error than {baseline}."


def _is_it_real(first: Row) -> str:
    low, high, unit = first["difference_low"], first["difference_high"], first["unit"]
    if low is None:
        return "It takes nine days of observations to tell whether the gap is real."
    # The difference is the first label's error minus the second's, so the gap is its negative.
    ends = f"from {-high:z.3f} to {-low:z.3f} {unit}"
    if high < 0:
        return f"The gap is real: its 95% interval runs {ends}."
    return f"The gap could be chance: its 95% interval runs {ends}."


def verdict(ranking: Sequence[Row]) -> str:
    """Who is best in one channel, by how much, and whether that is real."""
    ranked = [row for row in ranking if row["rank"]]
    if not ranking[0]["is_common"]:
        return (
            "No pair was answered by every one of these labels, so they are not ranked. Name "
            "labels that forecast the same places and days."
        )
    if not ranked:
        return "No label gives a single value for every pair, so only uncertainty is scored."
    first, *others = ranked
    error = f"off by {_amount(first['mae'], first['unit'])} on average"
    if not others:
        return f"{first['label']} is {error}. {_against_baseline(first)}"
    second = others[0]
    if first["mae_difference"] == 0:
        tie = f"{first['label']} and {second['label']} are level, {error}."
        if first["answered_pairs"] > second["answered_pairs"]:
            return f"{tie} {first['label']} ranks first because it answered more."
        if first["rank"] < second["rank"] and not second["is_partial"]:
            return f"{tie} {first['label']} ranks first on the score of its ranges."
        return tie
    theirs = _amount(second["mae"], first["unit"])
    if first["mae_difference"] > 0:
        return (
            f"{first['label']} ranks first, {error}. {second['label']} is off by only {theirs}, "
            "but left out too many days to be ranked above it."
        )
    saved = 1 - first["mae"] / second["mae"]
    less = f"{saved:.0%}" if saved >= 0.01 else "under 1%"
    sentences = [
        f"{first['label']} is best, with {less} less error than {second['label']}.",
        f"It is {error}, against {theirs}.",
    ]
    if (first["skill_unclipped"] or 0) < 0:
        sentences.append(_against_baseline(first))
    return " ".join([*sentences, _is_it_real(first)])


def change(best: Row, latest: Sequence[Row], before: Sequence[Row]) -> str:
    """How the best label's error moved between two periods, and whether first place changed hands.

    `latest` and `before` are the rankings of one channel in those periods.
    """
    label, unit = best["label"], best["unit"]
    now = {row["label"]: row for row in latest if row["rank"]}
    then = {row["label"]: row for row in before if row["rank"]}
    if label not in now or label not in then:
        return "It is not known, since one of the two periods has no ranking."

    def moved(figure: str) -> str:
        new, old = _amount(now[label][figure], unit), _amount(then[label][figure], unit)
        verb = "rose" if now[label][figure] > then[label][figure] else "fell"
        return f"stayed at {new}" if new == old else f"{verb} from {old} to {new}"

    said = f"The error of {label} {moved('mae')}"
    if now[label]["baseline_pairs"] and then[label]["baseline_pairs"]:
        said += f", while that of repeating the last observation {moved('persistence_mae')}"
    leader, earlier_leader = next(iter(now)), next(iter(then))
    if leader != earlier_leader:
        return f"{said}. First place passed from {earlier_leader} to {leader}."
    return f"{said}. {leader} was first in both." if len(now) > 1 else f"{said}."


def why_unverified(first: Row | None) -> str:
    """Why no observation meets a label's first forecast. `first` is None if none was chosen."""
    if first is None:
        return "It has no forecast between --from and --to."
    if first["valid_to"] <= first["issue_time"]:
        return "Its forecasts are for their issue time or earlier. Check the table's time zones."
    is_period = first["valid_to"] > first["valid_from"]
    when = f"{'the period from ' if is_period else ''}{format_time(first['valid_from'])}"
    what = f"{CHANNEL_NAMES[first['channel']].lower()} at {first['place']}"
    records = "surf report" if first["channel"] in ("surf", "rating") else "buoy record"
    said = f"Its first forecast is of {what} for {when}, and"
    if first["nearest"] is None:
        return f"{said} the archive has no {records} for that place. Ingest some."
    if first["latest"] < first["valid_from"] - timedelta(days=1):
        return f"{said} the {records}s there end at {format_time(first['latest'])}."
    said += f" the nearest {records} there is at {format_time(first['nearest'])}."
    if first["channel"] == "rating":
        said += " A rating also needs a period and a wind."
    if is_period:
        return f"{said} A period must be over, and hold an observation made after the issue time."
    return f"{said} They must share an hour. To forecast a whole day, give a date with no time."


def cautions(verification: Verification) -> list[str]:
    """What a reader must know before trusting the figures."""
    figures, said = verification.figures, []

    def labels_where(is_meant: Callable[[Row], object]) -> str:
        return ", ".join(dict.fromkeys(row["label"] for row in figures if is_meant(row)))

    for label, first in verification.unverified.items():
        said.append(f"No observation verifies {label} yet. {why_unverified(first)}")
    if partial := labels_where(lambda row: row["is_partial"]):
        said.append(
            f"These labels left out many days, and so rank below those that did not: {partial}."
        )
    if labels_where(lambda row: row["matched_by"] == "lead day" and row["is_common"]):
        said.append(
            "The labels issue at different hours, so they are matched by day of lead. A shorter "
            "mean lead is an advantage."
        )
    if late := labels_where(lambda row: row["late_pairs"]):
        said.append(
            "These labels have forecasts that were added after the times that they are for, so "
            f"nothing proves that those were made ahead of time: {late}."
        )
    if verification.guidance == "hindsight":
        said.append("The baselines had hindsight guidance, which knows the future.")
    return said
