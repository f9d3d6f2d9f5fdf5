import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings

from phonetrait.cli.main import run_command

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

REAL_DATA = Path(os.environ.get("PHONETRAIT_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA.is_dir():
        pytest.skip("the public data sets are not here; set PHONETRAIT_DATA to their folder")
    return REAL_DATA


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, request):
    """Return a function that fills a named folder once, however many test processes ask."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if hasattr(request.config, "workerinput") else root

    def make(name, fill):
        with FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.done").exists():
                shutil.rmtree(root / name, ignore_errors=True)
                fill(root / name)
                (root / f"{name}.done").touch()
        return root / name

    return make


@pytest.fixture
def svg_only(monkeypatch):
    """Leave PDF and PNG figures empty, for tests that write reports and never open those."""
    from matplotlib.figure import Figure

    save = Figure.savefig

    def only_svg(self, file, *, format, **options):
        if format == "svg":
            save(self, file, format=format, **options)

    monkeypatch.setattr(Figure, "savefig", only_svg)


def succeed(*arguments):
    assert run_command([str(argument) for argument in arguments]) == 0


@pytest.fixture(scope="session")
def demo_out(made_once):
    return made_once("demo", lambda out: succeed("demo", "--out", out))


@pytest.fixture(scope="session")
def studentlife_out(made_once, real_data):
    def fill(folder):
        succeed("init", real_data / "studentlife", "--out", folder / "study.toml")
        succeed("run", folder / "study.toml")

    return made_once("studentlife", fill) / "results"


@pytest.fixture(scope="session")
def phonestudy_out(made_once, real_data):
    folder = real_data / "phonestudy"
    arguments = (folder / "phonestudy.csv.gz", "--dictionary", folder / "dictionary.csv")
    targets = ("--targets", "O,C,E,A,ES,[OCEA][1-6].*,ES[1-6].*")
    return made_once(
        "phonestudy", lambda out: succeed("evaluate", *arguments, *targets, "--out", out)
    )
