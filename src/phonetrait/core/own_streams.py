"""Streams that a researcher declares herself."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from phonetrait.core.errors import InputError, suggestion_or_all
from phonetrait.core.stream_declaration import Stream


@dataclass(frozen=True, eq=False, kw_only=True)
class OwnStream(Stream):
    """A stream whose measures follow from its declaration. It may have `value` and `category`."""

    kind: str
    """What its `value` is: a `reading`, an `amount` or a `duration`."""

    unit: str


def refuse_unknown_streams(place: str, names: Iterable[str], known: Sequence[str]) -> None:
    """Stop at a name that is none of the study's streams."""
    for name in names:
        if name not in known:
            raise InputError(f'{place}: "{name}" is not a stream.{suggestion_or_all(name, known)}')
