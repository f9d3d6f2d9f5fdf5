"""The category of each app: from the shipped catalogue, or from the user's."""

from importlib.resources import files
from pathlib import Path

import polars as pl

from phonetrait.core.errors import InputError, listing
from phonetrait.core.tables.reading import read_table

UNCATEGORISED = "uncategorised"
MAX_CATEGORIES = 500
_PACKAGE = ("package", "package_name", "app")
_CATEGORY = ("category", "genre")


def shipped_catalogue() -> pl.DataFrame:
    """Return `package, category` for common Android apps. The categories are model-labelled."""
    return pl.read_csv((files("phonetrait.features") / "app_catalogue.csv").read_bytes())


def load_categories(path: Path | None) -> dict[str, str]:
    """Return the category of each package, by its name in lower case."""
    if path is None:
        return {package.lower(): category for package, category in shipped_catalogue().iter_rows()}
    table = read_table(path, typed=False, expect=(*_PACKAGE, *_CATEGORY))
    packages, categories = (
        table.text(table.require(*names)).str.to_lowercase() for names in (_PACKAGE, _CATEGORY)
    )
    found: dict[str, str] = {}
    for row, (package, category) in enumerate(zip(packages, categories, strict=True)):
        if package and category and found.setdefault(package, category) != category:
            both = listing(f'"{name}"' for name in (found[package], category))
            raise InputError(f"{table.place(row)}: {package} is in both {both}. Keep one.")
    if not 0 < (count := len(set(found.values()))) <= MAX_CATEGORIES:
        raise InputError(
            f"{table.name} has {count} categories; an app catalogue has 1 to {MAX_CATEGORIES}."
        )
    return found
