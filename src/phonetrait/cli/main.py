"""The `phonetrait` command: its subcommands, exit statuses and error messages."""

import gc
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, MissingArgumentError, Parameter, UnusedCliTokensError

from phonetrait import __version__
from phonetrait.core.errors import InputError, PhonetraitError
from phonetrait.core.temporary import remove_abandoned

FAILED, NEEDS_FIXING, INTERRUPTED = 1, 2, 130

_COMMANDS = {
    "demo": "Simulate a small study and run all of it.",
    "plan": "Simulate the power and accuracy to expect at each sample size.",
    "init": "Write a commented study.toml for an export.",
    "check": "Show coverage, rejected rows, ID matching and the planned work. Fits nothing.",
    "monitor": "Say whose phone has gone silent, while the study is live.",
    "run": "Do everything that is missing, up to report.html.",
    "status": "Say what is done, missing or outdated, and why.",
    "extract": "Compute features from logs.",
    "features": "Search the feature dictionary.",
    "score": "Score a questionnaire.",
    "evaluate": "Cross-validate predictions from a table of features.",
    "explain": "Say which behaviours a finished evaluation rests on.",
    "tertiles": "Classify people into thirds of each trait, with and without leakage.",
    "predict": "Apply a finished study to new people.",
    "share": "Write a folder of what may be published, for OSF or the like.",
    "forget": "Remove participants who have withdrawn.",
    "simulate": "Write a simulated study.",
}


def _app() -> App:
    app = App(
        name="phonetrait",
        help="From smartphone logs and a questionnaire to cross-validated Big Five predictions.",
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
    )
    for position, (name, summary) in enumerate(_COMMANDS.items()):
        app.command(f"phonetrait.cli.commands:{name}", name=name, help=summary, sort_key=position)
    return app


def run_command(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        remove_abandoned()
        _app()(list(arguments), exit_on_error=False, print_error=False, verbose=False)
    except CycloptsError as error:
        return _fail(f"{_reworded(error, arguments)}\nAdd --help to see the options.", NEEDS_FIXING)
    except InputError as error:
        return _fail(str(error), NEEDS_FIXING)
    except PhonetraitError as error:
        return _fail(str(error), FAILED)
    except BrokenPipeError:
        return 0
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        status = NEEDS_FIXING if error.filename else FAILED
        return _fail(f"{where}{error.strerror or error}.", status)
    except MemoryError:
        return _fail("Out of memory. Finished work is kept: run again with fewer --jobs.", FAILED)
    except (KeyboardInterrupt, SystemExit) as stop:
        if isinstance(stop, SystemExit) and stop.code != INTERRUPTED:
            raise
        return _fail("Stopped. Finished work is kept: run the same command to go on.", INTERRUPTED)
    return 0


def _reworded(error: CycloptsError, arguments: Sequence[str]) -> str:
    if isinstance(error, UnusedCliTokensError):
        surplus = " ".join(error.unused_tokens or ())
        return f'Too many arguments: {surplus}. Put a path that has spaces in "double quotes".'
    if isinstance(error, MissingArgumentError) and error.argument:
        name = error.argument.name
        return f"{name} needs a value." if name in arguments else f"{name} is required."
    return str(error)


def _fail(message: str, status: int) -> int:
    print(message, file=sys.stderr)
    return status


def main() -> None:
    """The entry point."""
    # Each task runs BLAS on one thread, so its pool of threads need not even be started.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # An old Windows console cannot show every character of a name.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    # The default has the collector search the libraries' million objects for seconds of a run.
    gc.set_threshold(50_000)
    status = run_command(sys.argv[1:])
    gc.freeze()  # Searching numba's objects for garbage at exit takes a fifth of a second.
    sys.exit(status)
