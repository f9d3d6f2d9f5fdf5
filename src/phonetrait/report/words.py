"""How numbers and names are written, following the style of psychology journals."""

import math
import re
from collections.abc import Iterable

from phonetrait.core import errors
from phonetrait.core.big_five import SCORINGS, facet_named
from phonetrait.core.errors import listing
from phonetrait.core.logs import EMPTY_PROBE
from phonetrait.core.streams import STREAMS

MISSING = "–"

DOMAINS = {
    "O": "Openness",
    "C": "Conscientiousness",
    "E": "Extraversion",
    "A": "Agreeableness",
    "N": "Neuroticism",
    "ES": "Emotional stability",
}
SCALES = {"PHQ9": "PHQ-9", "PHQ8": "PHQ-8", "GAD7": "GAD-7"}
SYSTEMS = {"android": "Android", "ios": "iOS"}
MODELS = {
    "baseline": "Baseline",
    "ridge": "Ridge regression",
    "forest": "Random forest",
    "net": "Elastic net",
    "blend": "Blend",
}
BEHAVIOURS = {
    "communication": "Communication",
    "apps": "Apps",
    "music": "Music",
    "mobility": "Mobility",
    "phone": "Phone activity",
    "day_night": "Day and night",
}
REDUCTIONS = {
    **dict.fromkeys(SCORINGS, "Questionnaire's own scales"),
    "pca": "Principal components",
    "ica": "Independent components",
    "fa": "Factor analysis",
    "sdr": "Supervised",
    "sdr_uncorrelated": "Supervised, uncorrelated",
}
CHECKS = {
    "shuffled": "shuffled traits",
    "os": "phone type",
    "missingness": "missing data",
    "all_covariates": "all covariates together",
    "detectable_effect": "smallest detectable effect",
    "learning_curve": "learning curve",
}


def trait(target: str) -> str:
    """Spell out a domain's letter or a facet's code; any other name is the user's own."""
    if facet := facet_named(target):
        return f"{facet.code} {sentence_case(re.sub('[._]', ' ', facet.title).strip())}"
    return DOMAINS.get(target) or SCALES.get(target, target)


def traits(targets: Iterable[str], *, most: int = 8, last: str = "and") -> str:
    """List traits in a sentence."""
    return listing(map(trait, targets), most=most, last=last)


def model(name: str) -> str:
    """Name a learner."""
    return MODELS.get(name, name)


def model_inside(name: str) -> str:
    """Name a learner inside a sentence. A user's own keeps its capitals."""
    return MODELS[name].lower() if name in MODELS else name


def behaviour(name: str | None) -> str:
    """Name a class of behaviour. A user's own keeps its spelling."""
    if name not in BEHAVIOURS and any(name == one.behaviour for one in STREAMS.values()):
        return sentence_case(str(name).replace("_", " "))
    return "No class" if name is None else BEHAVIOURS.get(name, name)


def stream(name: str) -> str:
    """Name a stream of logs."""
    return STREAMS[name].title if name in STREAMS else sentence_case(name.replace("_", " "))


def category(name: str) -> str:
    """Name a category of apps."""
    return sentence_case(name.replace("_", " "))


def reason(text: str) -> str:
    """Say why rows were set aside."""
    gloss = " (the phone checked and had nothing to record)" if text == EMPTY_PROBE else ""
    return sentence_case(text) + gloss


def level(name: str) -> str:
    """Name the group of traits over which class effects are averaged."""
    return "Overall" if name == "targets" else sentence_case(name)


def measure(name: str) -> str:
    """Name the measure in which a difference is given."""
    return "R²" if name == "r2" else name


def protocol(name: str) -> str:
    """Name a protocol of the tertile classification; the leaky one never goes without warning."""
    return "Leaky (not a result)" if name == "leaky" else "Honest"


def reduction(name: str) -> str:
    """Name a way of combining questionnaire items."""
    return REDUCTIONS.get(name, name)


def check(name: str) -> str:
    """Name an artefact check, or the covariate that it is about."""
    return CHECKS.get(name, name)


def sentence_case(text: str) -> str:
    """Capitalise the first letter and leave the others as they are."""
    return text[:1].upper() + text[1:]


def _write(value: float | None, spec: str) -> str:
    if value is None or not math.isfinite(value):
        return MISSING
    return format(value, spec).replace("-", "−")


def count(value: float | None) -> str:
    """Write a whole number: 12,345."""
    return _write(value, "z,.0f")


def counted(value: int, one: str, many: str = "") -> str:
    """Write a number with its noun: 1 trait, 5 traits."""
    return errors.counted(value, one, many or f"{one}s")


def people(value: int) -> str:
    """Write a number of people."""
    return counted(value, "person", "people")


def decimal(value: float | None, digits: int = 2) -> str:
    """Write a coefficient with no leading zero: .35, −.02."""
    return re.sub(r"^(−?)0\.", r"\1.", _write(value, f"z.{digits}f"))


def fine(value: float | None) -> str:
    """Write a small coefficient such as R²: .033."""
    return decimal(value, 3)


def short(value: float) -> str:
    """Write a round coefficient with no padding: .05, .2, 0."""
    return decimal(value, 6).rstrip("0").rstrip(".") or "0"


def amount(value: float | None) -> str:
    """Write a quantity of any size to three figures, or in full from 100 up."""
    if value is not None and 99.95 <= abs(value) < 1e9:
        return count(value)
    return _write(value, "z.3g")


def measured(value: float | None) -> str:
    """Write a measurement like `amount`, but keep the zeros that show its precision: 1.40."""
    return _write(value, "z#.3g") if value and abs(value) < 99.95 else amount(value)


def percent(value: float | None) -> str:
    """Write a fraction as a percentage: 35.6%."""
    return _write(value, "z.1%")


def whole_percent(value: float | None) -> str:
    """Write a fraction as a rounded percentage: 36%."""
    return _write(value, "z.0%")


def points(value: float | None) -> str:
    """Write a difference of two fractions in percentage points: 10.4."""
    return _write(value and 100 * value, "z.1f")


def level_of(confidence: float) -> str:
    """Write the level of an interval: 97.5%."""
    return f"{100 * confidence:.4g}%"


def change(value: float | None) -> str:
    """Write a gain or a loss as a percentage: +35.6%."""
    return _write(value, "+z.1%")


def p_value(value: float | None) -> str:
    """Write a p-value, never as zero."""
    return "<.001" if value is not None and value < 0.001 else fine(value)


def p_clause(value: float | None) -> str:
    """Write a p-value inside a sentence: p = .012, p < .001."""
    written = p_value(value)
    clause = f"p < {written[1:]}" if written.startswith("<") else f"p = {written}"
    return clause.replace(" ", "\N{NO-BREAK SPACE}")


def yes_no(value: bool | None) -> str:
    """Write a flag."""
    return MISSING if value is None else "Yes" if value else "No"
