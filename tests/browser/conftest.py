import os

import pytest

from tests.browser import driver


@pytest.fixture(scope="session")
def browser():
    if driver.CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    with driver.chromium() as running:
        yield running


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    with driver.Server(tmp_path_factory.mktemp("home")) as running:
        yield running


@pytest.fixture
def visit(browser):
    """Open pages as new visitors. None may crash, or ask anything of another host."""
    pages, problems = [], []

    def open_page(url, **settings):
        pages.append(page := driver.new_page(browser, **settings))
        page.on("pageerror", problems.append)
        page.on(
            "request",
            lambda one: (
                one.url.startswith(
                    ("http://127.0.0.1", "https://127.0.0.1", "blob:", "data:", "file:")
                )
                or problems.append(one.url)
            ),
        )
        page.add_locator_handler(
            page.get_by_text("Something went wrong"),
            lambda: problems.append("crash"),
            no_wait_after=True,
        )
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        problems += page.get_by_text("Something went wrong").all_inner_texts()
        page.context.close()
    assert not problems
