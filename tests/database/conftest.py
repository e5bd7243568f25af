import pytest
from databases import SQLite, new_postgres


@pytest.fixture
def sqlite(tmp_path):
    return SQLite(tmp_path / "clinic.data")


@pytest.fixture
def postgres():
    with new_postgres() as database:
        yield database


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)
