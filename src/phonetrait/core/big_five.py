"""Which traits are Big Five domains or facets: by the scoring key, or else by their names."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from phonetrait.core.tables.table import fold

DOMAINS, FACETS, OTHERS = LEVELS = ("domains", "facets", "targets")

BIG_FIVE, OWN_SCALES = SCORINGS = ("big_five", "own_scales")
"""The projections' names for a questionnaire's own scoring, with and without a Big Five trait."""

_SPELLINGS = {
    "O": "o|openness(?:toexperience)?|openmindedness|intellect|offenheit",
    "C": "c|conscientiousness|gewissenhaftigkeit",
    "E": "e|extr[ao]version",
    "A": "a|agreeableness|verträglichkeit",
    "N": "n|es|neuroticism|negativeemotionality|emotionalstability|neurotizismus",
}
_DOMAIN = re.compile(
    r"(?:bfi\d*|big5|bigfive|tipi|ipip|neo)?(?:"
    + "|".join(f"(?P<{letter}>{spellings})" for letter, spellings in _SPELLINGS.items())
    + ")(?:score|mean|sum|total)?"
)
_FACET = re.compile(r"(?P<letter>ES|[OCEAN])(?:(?P<number>[1-6])\.(?P<title>[A-Za-z].*)|[\d._])")


@dataclass(frozen=True)
class Facet:
    """The parts of a name such as `ES2.Equanimity`."""

    code: str
    title: str
    domain: str


def facet_named(name: str) -> Facet | None:
    """Read a facet's full name. A mere `E1` or `E_talk` could as well be an item."""
    parts = _FACET.match(name)
    if not parts or not parts["title"]:
        return None
    letter = parts["letter"]
    return Facet(letter + parts["number"], parts["title"], "N" if letter == "ES" else letter)


def domain_named(name: str) -> str | None:
    """Return the letter of the domain that a column is named as, or as a facet of."""
    if facet := facet_named(name):
        return facet.domain
    spelled = _DOMAIN.fullmatch(fold(name))
    return spelled.lastgroup if spelled else None


def enclosing_scales(scales: Mapping[str, Collection[str]]) -> dict[str, str]:
    """Map each scale whose items are a part of another's to the largest such scale."""
    items = {name: set(scales[name]) for name in sorted(scales, key=lambda s: len(scales[s]))}
    return {part: whole for part in items for whole in items if items[part] < items[whole]}


def levels_of(targets: Sequence[str], key: pl.DataFrame | None = None) -> pl.DataFrame:
    """Return `target, level, domain`: one of `LEVELS`, and a Big Five letter where one is known."""
    scales = (
        {} if key is None else dict(key.group_by("trait", maintain_order=True).agg("item").rows())
    )
    enclosing, rows = enclosing_scales(scales), []
    for name in targets:
        domain = domain_named(name)
        if domain and not facet_named(name):
            level = DOMAINS
        else:
            level = FACETS if name in enclosing or _FACET.match(name) else OTHERS
        rows.append((name, level, domain or domain_named(enclosing.get(name, ""))))
    return pl.DataFrame(rows, dict.fromkeys(("target", "level", "domain"), pl.String), orient="row")
