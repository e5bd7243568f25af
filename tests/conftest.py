import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def folder_from(variable, holding):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to a folder with {holding}")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def real_data():
    return folder_from("FAIRVEIL_DATA", "the benchmark tables")


@pytest.fixture(scope="session")
def format_samples():
    return folder_from("FAIRVEIL_FORMATS", "the sample spreadsheets and statistics files")
