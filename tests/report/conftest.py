import shutil

import pytest

from phonetrait.report.page import render
from tests.report import studies


@pytest.fixture(scope="session")
def study():
    return studies.plain_study()


@pytest.fixture(scope="session")
def files(study):
    return render(*study)


@pytest.fixture(scope="session")
def odd_files():
    return render(*studies.oddly_named_study())


@pytest.fixture(scope="module")
def browser():
    path = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if path is None:
        pytest.skip("browser tests need chromium or google-chrome on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path)
        yield launched
        launched.close()
