import pytest

from tests.chromium import browser as browser
from tests.report.copies import copy_of, report


@pytest.fixture
def copy(tiny_run, tmp_path):
    return copy_of(tiny_run, tmp_path / "copy")


@pytest.fixture(scope="session")
def tiny_page(tiny_run, tmp_path_factory):
    return report(copy_of(tiny_run, tmp_path_factory.mktemp("report")))
