"""What `init` can tell about a study's questionnaire."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeAlias

from phonetrait.core.errors import InputError, listing
from phonetrait.core.settings import UNSTATED, Suggestions, TextSettings
from phonetrait.core.streams import STREAMS
from phonetrait.core.tables.reading import SUFFIXES, read_table
from phonetrait.core.tables.table import fold
from phonetrait.core.tables.text import MEGABYTE
from phonetrait.traits import rows as row_rules
from phonetrait.traits.columns import trait_columns
from phonetrait.traits.instruments import built_in
from phonetrait.traits.items import ItemBlock, complete_blocks
from phonetrait.traits.loading import load_traits
from phonetrait.traits.platforms import SurveyExport, read_export, response_counter
from phonetrait.traits.settings import TraitSettings, UnsettledError

_Content: TypeAlias = Callable[[Path, SurveyExport, TextSettings], Suggestions]
_NOT_FOUND = "No questionnaire was found in or beside the logs. Name it here."
_LARGEST = 20 * MEGABYTE
_MOST_FILES = 40
_FOLDER_WORDS = ("survey", "questionnaire", "trait", "personality")
_FILE_WORDS = (*_FOLDER_WORDS, "answers", "bfi", "bigfive", "big5", "tipi", "ipip", "phq", "gad7")
# Words in the file's or the items' names that settle the instrument, given its number of items.
# Ten items could be the BFI-10 or the TIPI, and fifteen the BFI-S, so "bfi" alone settles neither.
_NAMED_BY = {
    "bfi44": ("bfi", "bigfive", "big5"),
    "bfi2": ("bfi",),
    "bfi2s": ("bfi2",),
    "bfi2xs": ("bfi2",),
    "bfi10": ("bfi10",),
    "tipi": ("tipi",),
    "miniipip": ("ipip",),
    "ipip50": ("ipip",),
    "ipipneo120": ("ipip",),
}
# The longer form comes first, since the PHQ-9's columns hold a PHQ-8 too.
_SYMPTOM_SCALES = {"phq9": "phq", "phq8": "phq", "gad7": "gad"}


def suggest_traits(path: Path, saved: TextSettings = UNSTATED) -> Suggestions:
    """Propose [traits] settings from a questionnaire file, or the one in or beside the logs.

    A personality questionnaire comes before a symptom scale, unless `path` is that scale's file.
    """
    path = Path(path).resolve()
    personality = _search(path, saved, _personality)
    if personality["file"][1] != _NOT_FOUND:
        return personality
    return _search(path, saved, _symptoms)


def _search(path: Path, saved: TextSettings, read: _Content) -> Suggestions:
    with_scores: list[Suggestions] = []
    unread: list[Suggestions] = []
    for files in _places(path):
        described = [each for f in files if (each := _describe(f, saved, f == path, read))]
        found = [each for each in described if each["file"][0]]
        unread += [each for each in described if not each["file"][0]]
        if with_items := [each for each in found if "instrument" in each]:
            certain = [each for each in with_items if each["instrument"][0]]
            return _only(certain or with_items)
        with_scores = with_scores or found
    if with_scores:
        return _only(with_scores)
    if unread:
        return unread[0]
    return {"file": (None, _NOT_FOUND)}


def _only(found: list[Suggestions]) -> Suggestions:
    if len(found) == 1:
        return found[0] | _open_question(found[0])
    names = (Path(str(each["file"][0])).name for each in found)
    return {"file": (None, f"The questionnaire could be {listing(names, last='or')}. Name one.")}


def _open_question(found: Suggestions) -> Suggestions:
    """Score as proposed, so that a setting which only the researcher knows is asked for at once."""
    proposed = {key: value for key, (value, _) in found.items() if value is not None}
    try:
        if "instrument" in proposed:
            load_traits(TraitSettings.parse({"repeated": "first", **proposed}), number_rows=True)
    except UnsettledError as error:
        return {error.setting: (None, str(error))}
    except InputError:
        pass  # No setting mends it, and `check` will name it.
    return {}


def _places(path: Path) -> Iterator[list[Path]]:
    """Yield the files to try, nearest first."""
    if path.is_file() and path.name.lower().endswith(SUFFIXES):
        yield [path]
    for folder in (path, path.parent):
        entries = _entries(folder)
        if folder == path and len(entries) == 1:  # An unpacked zip has one folder around it all.
            entries += _entries(entries[0])
        inner = [e for e in entries if any(word in e.name.lower() for word in _FOLDER_WORDS)]
        entries += [entry for sub in inner for entry in _entries(sub)]
        tables = [entry for entry in entries if _could_be_questionnaire(entry)]
        yield tables[:_MOST_FILES]


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _could_be_questionnaire(path: Path) -> bool:
    name = path.name.lower()
    is_table = name.endswith(SUFFIXES) and not name.startswith((".", "~$"))
    return (
        is_table
        and name.split(".")[0] not in STREAMS
        and path.is_file()
        and path.stat().st_size <= _LARGEST
    )


def _describe(path: Path, saved: TextSettings, is_named: bool, read: _Content) -> Suggestions:
    """Return settings for a file that holds items or scores, and nothing for any other."""
    try:
        export = read_export(read_table(path, typed=False, saved=saved))
        content = read(path, export, saved) or (_symptoms(path, export, saved) if is_named else {})
        rows = _row_choice(export, content) if content else {}
    except InputError as error:
        # Of a file that may well be the questionnaire, say why it cannot be read.
        if is_named or any(word in fold(path.name) for word in _FILE_WORDS):
            return {"file": (None, f"The questionnaire may be {path.name}. {error}")}
        return {}
    if not content:
        return {}
    stated = {key: (value, "") for key, value in saved.model_dump(exclude_none=True).items()}
    return {"file": (path, f"{path.name} holds the questionnaire."), **stated, **content, **rows}


def _personality(path: Path, export: SurveyExport, saved: TextSettings) -> Suggestions:
    columns, possible, certain = export.questions(), [], []
    symptoms = _symptom_scales(path, export)
    for name in _NAMED_BY:
        blocks = complete_blocks(columns, export.wording, built_in()[name])
        names = " ".join((fold(path.name), *(block.stem for block in blocks)))
        if any(block not in symptoms.values() for block in blocks):
            possible.append(name)
            if any(word in names for word in _NAMED_BY[name]) or _key_fits(path, name, saved):
                certain.append(name)
    if len(certain) == 1:
        return _recognised(certain[0], others=list(symptoms))
    if len(scores := trait_columns(export.table)) >= 5:
        return {"scores": (scores, "These columns are named as traits and are used as they are.")}
    if possible:
        return _one_of([*(certain or possible), *symptoms])
    return {}


def _symptoms(path: Path, export: SurveyExport, _saved: TextSettings) -> Suggestions:
    if named := list(_symptom_scales(path, export)):
        return _recognised(named[0], others=named[1:])
    possible = [
        name
        for name in _SYMPTOM_SCALES
        for block in complete_blocks(export.questions(), export.wording, built_in()[name])
        if len(block.columns) == len(built_in()[name].items) and _has_four_answers(export, block)
    ]
    return _one_of(list(dict.fromkeys(possible))) if possible else {}


def _symptom_scales(path: Path, export: SurveyExport) -> dict[str, ItemBlock]:
    """Return those that the items' or the file's name settles, each with its columns."""
    found: dict[str, ItemBlock] = {}
    file = fold(path.name)
    in_file_name = {word for word in _SYMPTOM_SCALES.values() if word in file}
    for name, word in _SYMPTOM_SCALES.items():
        for block in complete_blocks(export.questions(), export.wording, built_in()[name]):
            is_named = word in block.stem or in_file_name == {word}
            is_shorter = name == "phq9" and "phq8" in file
            if is_named and not is_shorter and block not in found.values():
                found.setdefault(name, block)
    return found


def _has_four_answers(export: SurveyExport, block: ItemBlock) -> bool:
    answers = {answer for c in block.in_order() for answer in export.table.text(c).unique()}
    return 2 < len(answers - {None}) <= 4


def _recognised(name: str, others: list[str]) -> Suggestions:
    instrument = built_in()[name]
    why = f"Its {len(instrument.items)} items are those of the {instrument.title}."
    also = f" It also holds {listing(others)}; to score that instead, name it here."
    return {"instrument": (name, why + also * bool(others))}


def _one_of(names: list[str]) -> Suggestions:
    options = listing(names, last="or")
    return {"instrument": (None, f"By its number of items it could be {options}. Name it.")}


def _key_fits(path: Path, name: str, saved: TextSettings) -> bool:
    """Tell whether a long key makes five reliable scales of the answers, as no wrong key would."""
    if len(built_in()[name].items) <= 10:
        return False
    try:
        trial = {"file": path, "instrument": name, "repeated": "first", "item_order": "numbers"}
        settings = TraitSettings.parse(trial | saved.model_dump())
        reliability = load_traits(settings, number_rows=True).reliability
    except InputError:
        return False
    return reliability is not None and (reliability["alpha_low"].head(5).fill_null(0) > 0.45).all()


def _row_choice(export: SurveyExport, content: Suggestions) -> Suggestions:
    column = row_rules.find_id(export.table)
    if column is None and len(asking := export.id_questions()) == 1:
        column = asking[0]
    if column is None:
        counter = response_counter(export.table)
        aside = f" The column {counter} only counts responses." if counter else ""
        return {"id": (None, f"No column is named as person IDs usually are.{aside} Name it here.")}
    choice: Suggestions = {"id": (column, f"Person IDs are read from the column {column}.")}
    rows = row_rules.identify(export.table, column, None)
    columns = trait_columns(export.table)
    if instrument := built_in().get(str(content.get("instrument", [None])[0])):
        columns = complete_blocks(export.questions(), export.wording, instrument)[0].in_order()
    if columns:
        rows = rows.filter(row_rules.answered(export.table, columns, TraitSettings()))
    rows = rows.filter(rows.people.is_not_null())
    if waves := row_rules.find_waves(rows, columns):
        name, values = waves
        why = (
            f"People have several rows, which differ in {name} ({listing(values)}). "
            f"The first wave, {values[0]}, is used; change it here."
        )
        choice["where"] = ({name: values[0]}, why)
    elif not rows.caseless().is_unique().all():
        choice["repeated"] = (None, 'Some people have several rows. Choose "first" or "last".')
    return choice
