"""What the API's functions accept, and how their keywords become settings."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from phonetrait.core.errors import InputError, suggestion_or_all
from phonetrait.core.settings import Settings

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

STUDY_FILE = "study.toml"
DEMO_FOLDER = "phonetrait-demo"

Location: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "Location | pl.DataFrame | pd.DataFrame"
Chosen = TypeVar("Chosen", bound=Settings)


def as_path(location: Location) -> Path:
    """Return an absolute path, with ~ expanded."""
    return Path(location).expanduser().resolve()


def as_source(source: Any) -> Any:
    """Return a location as a path, and a frame or None as it is."""
    return as_path(source) if isinstance(source, str | os.PathLike) else source


class Options:
    """Keywords that several settings classes share out among them."""

    def __init__(self, given: Mapping[str, Any], *kinds: type[Settings]) -> None:
        known = [name for kind in kinds for name in kind.known_keys()]
        for name in given:
            if name not in known:
                raise InputError(f'"{name}" is not an option here.{suggestion_or_all(name, known)}')
        self._given = given

    def given(self, kind: type[Settings]) -> dict[str, Any]:
        """Return the keywords that belong to one class."""
        return {name: value for name, value in self._given.items() if name in kind.known_keys()}

    def parse(self, kind: type[Chosen], preset: str | None = None, /, **more: Any) -> Chosen:
        """Return the settings of one class, over those of a preset."""
        return kind.parse(kind.over_preset(preset, self.given(kind) | more))
