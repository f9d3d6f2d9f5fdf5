"""The [traits] table of a study file."""

import json
import re
import shlex
from collections.abc import Sequence
from typing import Annotated, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from phonetrait.core.errors import InputError
from phonetrait.core.settings import Codes, InputPath, Names, TextSettings, split_names

InstrumentName: TypeAlias = Literal[
    "bfi44", "bfi2", "bfi2s", "bfi2xs", "bfi10", "tipi", "miniipip", "ipip50", "ipipneo120",
    "phq9", "phq8", "gad7",
]  # fmt: skip


class UnsettledError(InputError):
    """Only the researcher can tell how to read the file; `init` asks for the named setting."""

    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting


def advice(setting: str, value: str | Sequence[str | float]) -> str:
    """Word a setting for the command line and for the study file, ready to be copied."""
    parts = [value] if isinstance(value, str) else value
    texts = [part if isinstance(part, str) else f"{part:.15g}" for part in parts]
    toml = ", ".join(
        text
        if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text) and text is not value
        else json.dumps(text, ensure_ascii=False)
        for text in texts
    )
    toml = toml if isinstance(value, str) else f"[{toml}]"
    flag = f"--{setting.replace('_', '-')}={shlex.quote(','.join(texts))}"
    return f"pass {flag} or set {setting} = {toml} under [traits]"


def _instrument_name(value: object) -> object:
    """Let `BFI-44` and `Mini IPIP` stand for `bfi44` and `miniipip`."""
    return "".join(filter(str.isalnum, value.lower())) if isinstance(value, str) else value


def _roles(value: object) -> object:
    """Let `{age = "Q3"}` stand for `["age=Q3"]`."""
    if isinstance(value, dict):
        return tuple(f"{role}={column}" for role, column in value.items())
    return value


def _conditions(value: object) -> object:
    """Let `"type=pre"` stand for `{type = "pre"}`, and `1` for `"1"`."""
    pairs = split_names(value)
    if isinstance(pairs, list | tuple):
        if not all("=" in str(pair) for pair in pairs):
            raise ValueError("write each condition as COLUMN=VALUE, such as type=pre.")
        pairs = dict(str(pair).split("=", 1) for pair in pairs)
    if isinstance(pairs, dict):
        return {str(column).strip(): str(wanted).strip() for column, wanted in pairs.items()}
    return pairs


class TraitSettings(TextSettings):
    """Where the questionnaire is and how it is scored."""

    offered = (
        "file",
        "instrument",
        "id",
        "where",
        "repeated",
        "missing",
        "already_reversed",
        "covariates",
    )

    file: InputPath | None = None
    """The questionnaire answers or ready-made scores: CSV, Excel, SPSS, Parquet or an R file."""

    sheet: str | None = None
    """The sheet of a workbook, or the object of an .rda file, if it holds several tables."""

    instrument: Annotated[InstrumentName | None, BeforeValidator(_instrument_name)] = None
    """The questionnaire whose items the file holds."""

    key: InputPath | None = None
    """A key file for any other questionnaire."""

    scores: Names = ()
    """Columns of ready-made scores, as names or patterns; by default those named as traits."""

    id: str | None = None
    """The column of person IDs, by its name or question, if it has none of the usual names."""

    items: Names = ()
    """The item columns, if they are not found: a pattern, all names in order, or FIRST:LAST,
    which keeps the file's order."""

    item_order: Literal["file", "numbers"] | None = None
    """Which is the published order, if the item columns do not stand as they are numbered."""

    where: Annotated[dict[str, str], BeforeValidator(_conditions)] = Field(default_factory=dict)
    """Use only the rows with these values, such as the first of two waves: type=pre."""

    repeated: Literal["stop", "first", "last"] = "stop"
    """If a person still has several rows: "stop", or use their "first" or "last" finished one."""

    already_reversed: bool = False
    """The reverse-keyed items have been recoded in the file."""

    missing: Codes = ()
    """Codes or labels that mean "no answer", such as -99. They apply to covariates too, except
    for 0 to 98."""

    codes: Codes = ()
    """The file's code or label for each answer, from the lowest to the highest: 1,2,5,3,4."""

    labels: dict[str, float] = Field(default_factory=dict)
    """The number for each text answer, if the labels are not a common set."""

    scale: Annotated[tuple[float, float] | None, BeforeValidator(split_names)] = None
    """The lowest and highest possible answer, if they are not the instrument's."""

    scoring: Literal["mean", "sum"] | None = None
    """Whether a score is the "mean" or the "sum" of its items. The PHQ and GAD-7 are summed, and
    all else is averaged. A sum is prorated over unanswered items."""

    min_answered: float = Field(default=0.75, gt=0, le=1)
    """A score needs answers to at least this share of its items."""

    check_keying: bool = True
    """Stop when items clearly run against their key, as they do when reversed twice, or
    when their codes are out of order."""

    covariates: Annotated[Names, BeforeValidator(_roles)] = ()
    """Columns to keep for the checks, besides those named age, gender, wave and the like.
    "age=Q3" says that Q3 is the age."""

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if sum(map(bool, (self.instrument, self.key, self.scores))) > 1:
            raise ValueError("give only one of instrument, key and scores.")
        if self.scoring and not (self.instrument or self.key):
            raise ValueError("scoring needs the items' instrument or key.")
        if self.scoring == "sum" and self.key and not self.scale:
            raise ValueError(
                "a sum depends on where the answers start. Give scale too: the points for the "
                "lowest and the highest answer, such as [0, 3]."
            )
        if self.codes and self.labels:
            raise ValueError("give only one of codes and labels.")
        if len(self.codes) == 1:
            raise ValueError(
                "codes lists every answer from the lowest up, such as [1, 3, 4, 5, 6]."
            )
        if self.scale and not self.scale[0] < self.scale[1]:
            raise ValueError("scale is the lowest answer and then the highest, such as [1, 5].")
        return self
