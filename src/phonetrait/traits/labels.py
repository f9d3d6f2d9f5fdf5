"""The numbers behind text answers."""

import re
import unicodedata
from collections.abc import Collection, Mapping

_MIDDLE = (
    "neither agree nor disagree|neither agree or disagree|neutral|neutral no opinion|undecided"
    "|neither|no opinion"
)
# Each set runs from the lowest answer to the highest; | separates spellings of one answer.
_LABEL_SETS = (
    *(
        ("strongly disagree", f"disagree {mild}", _MIDDLE, f"agree {mild}", "strongly agree")
        for mild in ("", "a little", "somewhat", "slightly", "moderately")
    ),
    (
        *("very inaccurate", "moderately inaccurate"),
        "neither accurate nor inaccurate|neither|neutral",
        *("moderately accurate", "very accurate"),
    ),
    (
        "trifft überhaupt nicht zu|trifft gar nicht zu|sehr unzutreffend",
        "trifft eher nicht zu|eher unzutreffend",
        "weder noch|teils teils",
        "eher zutreffend|trifft eher zu",
        "trifft voll und ganz zu|trifft voll zu|sehr zutreffend",
    ),
    (
        *("stimme überhaupt nicht zu", "stimme eher nicht zu", "teils teils|weder noch"),
        *("stimme eher zu", "stimme voll und ganz zu"),
    ),
    *(
        (
            *("strongly disagree", f"disagree {firm}", f"disagree {mild}", _MIDDLE),
            *(f"agree {mild}", f"agree {firm}", "strongly agree"),
        )
        for firm in ("moderately", "")
        for mild in ("a little", "somewhat", "slightly")
    ),
    (
        *("very inaccurate", "moderately inaccurate", "slightly inaccurate"),
        *("slightly accurate", "moderately accurate", "very accurate"),
    ),
    (
        *("not at all|not at all sure", "several days"),
        "more than half the days|more than half of the days|over half the days",
        "nearly every day|nearly everyday",
    ),
    (
        *("überhaupt nicht", "an einzelnen Tagen"),
        *("an mehr als der Hälfte der Tage", "beinahe jeden Tag"),
    ),
)
_NO_ANSWER = (
    *("prefer not to say", "prefer not to answer", "no answer", "not answered", "don't know"),
    *("keine Angabe", "nicht beantwortet"),
)
_CODE = re.compile(r"^\W?(\d{1,2})\b\W*(?=[^\W\d])|(?<=[^\W\d])\W+(\d{1,2})\W?$")


def words(label: str) -> str:
    """Spell a label so that case, punctuation and word order make no difference."""
    text = unicodedata.normalize("NFKC", label).casefold()
    return " ".join(sorted(re.findall(r"[+-]?\d+|\w+", text))) or text


NO_ANSWER = frozenset(map(words, _NO_ANSWER))


def label_numbers(labels: Collection[str], scale: tuple[float, float] | None) -> dict[str, float]:
    """Number the labels by the common set that knows most of them; leave out the rest.

    A label's words outrank a code written beside them, as in `1 = Strongly agree`.
    """
    low = scale[0] if scale else 1.0
    bare = {label: words(_CODE.sub("", label)) for label in labels}
    readings = []
    for answers in _LABEL_SETS:
        if scale is None or len(answers) == scale[1] - scale[0] + 1:
            known = {words(s): low + i for i, one in enumerate(answers) for s in one.split("|")}
            readings.append({label: known[bare[label]] for label in labels if bare[label] in known})
    best: Mapping[str, float] = max(readings, key=len, default={})
    if any(len(other) == len(best) and other != best for other in readings):
        best = {}
    codes = {label: float(code[1] or code[2]) for label in labels if (code := _CODE.search(label))}
    return dict(best) if len(best) == len(labels) else {**best, **codes}
