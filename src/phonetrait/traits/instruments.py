"""Scoring keys: the built-in instruments, and key files for any other."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from phonetrait.core.big_five import enclosing_scales
from phonetrait.core.covariates import unified
from phonetrait.core.dataset import Floats
from phonetrait.core.errors import InputError
from phonetrait.core.settings import UNSTATED, TextSettings
from phonetrait.core.tables.reading import read_table
from phonetrait.core.tables.table import Table, fold, is_unnamed, shown
from phonetrait.traits.columns import to_flags


@dataclass(frozen=True)
class Instrument:
    """Which items make which score."""

    title: str
    items: tuple[str, ...]
    """Numbers in the published order or, from a key file, column names."""

    scales: Mapping[str, Mapping[str, bool]]
    """For each domain and then each facet, its items and whether each is reversed."""

    scale: tuple[float, float] | None = None
    """The lowest and highest answer."""

    summed: bool = False
    """Whether its published score is the sum of these very answers."""

    unscored: int = 0
    """How many further questions may be numbered on after the items."""

    @property
    def has_reversed_items(self) -> bool:
        """Whether any item counts against its scale."""
        return any(any(keyed.values()) for keyed in self.scales.values())

    @cached_property
    def domains(self) -> tuple[str, ...]:
        """The scales that are no part of another."""
        facets = enclosing_scales(self.scales)
        return tuple(name for name in self.scales if name not in facets)

    def signs(self) -> Floats:
        """Return domains x items: 1 for an item of the domain, -1 if it is reversed, else 0."""
        keyed = (self.scales[domain] for domain in self.domains)
        return np.array(
            [[1.0 - 2 * key[item] if item in key else 0.0 for item in self.items] for key in keyed]
        )


@cache
def built_in() -> Mapping[str, Instrument]:
    """Return the instruments that ship with the package, by name."""
    keys = tomllib.loads(files("phonetrait.traits").joinpath("instruments.toml").read_text("utf-8"))
    return {name: _instrument(**entry) for name, entry in keys.items()}


def _instrument(
    title: str, points: int, scales: Mapping[str, str], lowest: int = 1, **rules: Any
) -> Instrument:
    domains: dict[str, dict[str, bool]] = {}
    facets = {}
    for name, items in scales.items():
        keyed = {item.removesuffix("R"): item.endswith("R") for item in items.split()}
        domain = re.split(r"\d\.", name)[0]
        domains.setdefault(domain, {}).update(keyed)
        if name != domain:
            facets[name] = keyed
    numbers = range(1, sum(map(len, domains.values())) + 1)
    scale = (lowest, lowest + points - 1)
    return Instrument(title, tuple(map(str, numbers)), domains | facets, scale, **rules)


def read_key(path: Path, saved: TextSettings = UNSTATED) -> Instrument:
    """Read a key with a row for each item of a trait, or with a column for each trait."""
    table = read_table(
        path, typed=False, expect=("item", "trait", "scale", "reversed"), saved=saved
    )
    entries = _long_entries(table) if table.find("item") else _wide_entries(table)
    scales: dict[str, dict[str, bool]] = {}
    for row, trait, item, is_reversed in entries:
        if trait is None or item is None:
            raise InputError(f"{table.place(row)}: the item or its trait is blank. Fill it in.")
        name = item.lstrip("-−+ ")
        if name in scales.setdefault(trait, {}):
            raise InputError(f"{table.place(row)}: {trait} lists {shown(name)} twice. Keep one.")
        scales[trait][name] = is_reversed or item.startswith(("-", "−"))
    if not scales or "person" in scales:
        raise InputError(
            f'{table.name} must list items, under traits that are not called "person".'
        )
    items = tuple(dict.fromkeys(item for keyed in scales.values() for item in keyed))
    key = Instrument(path.name.split(".")[0], items, scales)
    return replace(key, scales={trait: scales[trait] for trait in (*key.domains, *scales)})


_Entries = list[tuple[int, str | None, str | None, bool]]


def _long_entries(table: Table) -> _Entries:
    traits = unified(table.text(table.require("trait", "scale", "domain", "target")))
    items = table.text(table.require("item"))
    if sign := table.find("sign", "keyed", "key", "direction"):
        flags = to_flags(table, sign, yes=("-1", "-", "r"), no=("1", "+1", "+"))
    elif items.str.contains("^[-−]").any() and not table.find("reversed", "reverse"):
        flags = pl.repeat(False, len(items), eager=True)
    else:
        flags = to_flags(table, table.require("reversed", "reverse"))
    return list(zip(range(len(items)), traits, items, flags, strict=True))


def _wide_entries(table: Table) -> _Entries:
    traits = [c for c in table.frame.columns if fold(c) != "rownames" and not is_unnamed(c)]
    return [
        (row, trait, item, False)
        for trait in traits
        for row, item in enumerate(table.text(trait))
        if item not in (None, "NA")
    ]
