"""The apostrophe that keeps a spreadsheet from running a text cell as a formula."""

import polars as pl

# Text that already starts with apostrophes gets one more, so that reading undoes writing exactly.
FORMULA = r"('*(?:\s*[=+\-@]|[\t\r]))"


def escape(text: pl.Series) -> pl.Series:
    """Put an apostrophe before every text that a spreadsheet would evaluate."""
    return text.str.replace(f"^{FORMULA}", "'${1}")


def unescape(text: pl.Series) -> pl.Series:
    """Undo `escape`."""
    return text.str.replace(f"^'{FORMULA}", "${1}")
