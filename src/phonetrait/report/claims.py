"""What may be said of a trait's behaviours: only those that passed, and signs that passed too."""

from collections.abc import Mapping, Sequence

from phonetrait.report import words
from phonetrait.report.blocks import Row
from phonetrait.report.findings import Findings

SAID = 3
"""Behaviours of one trait that get a sentence."""


def claims(findings: Findings) -> Mapping[str, Sequence[Row]]:
    """Return each trait's leading behaviours; domains come first, and then the strongest."""
    leading: dict[str, list[Row]] = {}
    for row in findings.rows("behaviours", significant=True):
        if row["copy_of"] is None and row["rank"] <= SAID:
            leading.setdefault(row["target"], []).append(row)
    domains = findings.domains_among(list(leading)) if leading else []
    order = sorted(leading, key=lambda target: (target not in domains, -leading[target][0]["r"]))
    return {target: leading[target] for target in order}


def claimed_features(findings: Findings) -> list[tuple[str, str]]:
    """Return each claimed behaviour with the feature that stands for it, once."""
    rows = (row for rows in claims(findings).values() for row in rows)
    return list(dict.fromkeys((row["behaviour"], row["feature"]) for row in rows))


def higher_in(findings: Findings, target: str, name: str = "") -> str:
    """Give the words that follow "People". The user's own names keep their capitals."""
    trait = words.trait(target).lower() if target in words.DOMAINS else words.trait(target)
    for labels in findings.rows("target_labels", target=target):
        return f"whose {trait} is {'more often ' * ('within_between' in findings)}“{labels['yes']}”"
    return f"higher in {name or trait}"


def habit(findings: Findings, row: Row) -> str:
    """Say what people higher in the trait do: the words that follow "People higher in X"."""
    if not row["directed"]:
        return f"differ in “{row['behaviour']}”, in no clear direction"
    if row["phrase"]:
        return str(row["phrase"])
    side = "higher" if row["rho"] > 0 else "lower"
    return f"have {side} values of “{findings.describe(row['feature'])}”"


def sentence(findings: Findings, row: Row, *, first: bool) -> str:
    """Word one claim, without its full stop. All but the `first` follow one on the same trait."""
    target, said = row["target"], habit(findings, row)
    if subject := _subject(findings, row):
        also = "" if first else " also"
        people = f"people {higher_in(findings, target, 'it')}"
        return f"{words.trait(target)}{also} goes with {subject}: {people} {said}"
    return f"People {higher_in(findings, target)} {said}" if first else f"They also {said}"


def _subject(findings: Findings, row: Row) -> str | None:
    """Name the behaviour, where the words for its feature would not tell what it is."""
    if row["phrase"] or not row["directed"]:
        return None
    if row["topic"]:
        return f"{row['features']} related features on “{row['topic']}”"
    if row["clustered"] or findings.describe(row["feature"]).startswith(row["behaviour"]):
        return None
    return f"“{row['behaviour']}”"
