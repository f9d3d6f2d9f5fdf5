"""The readers that a study adds: from its own Python files, and from installed packages."""

from collections import Counter
from pathlib import Path

from phonetrait.core.errors import InputError
from phonetrait.core.user_code import declared_in, read_module, run_module
from phonetrait.ingest.readers import installed
from phonetrait.ingest.readers.base import Reader
from phonetrait.ingest.readers.recognition import find_readers
from phonetrait.ingest.settings import LogSettings


def added_readers(settings: LogSettings) -> list[Reader]:
    """Run the code of the readers that these logs may use, and return them."""
    readers = [reader for path in settings.readers for reader in _readers_in(path)]
    for point in installed.offered(*settings.formats):
        reader = installed.load(point)
        if not isinstance(reader, Reader) or reader.name != point.name:
            raise InputError(
                f"The entry point {point.name} = {point.value} must name a function under "
                f'@reader("{point.name}", ...). Repair or uninstall its package.'
            )
        readers.append(reader)
    names = Counter(["auto", "mapped", "people", *(r.name for r in find_readers(added=readers))])
    if (twice := names.most_common(1)[0])[1] > 1:
        raise InputError(f"Two readers are called {twice[0]}. Rename or remove yours.")
    return readers


def _readers_in(path: Path) -> list[Reader]:
    if found := declared_in(Reader, run_module(path.name, read_module(path, "[logs] readers"))):
        return found
    raise InputError(f"{path.name} declares no reader. Put @reader(...) above a function.")
