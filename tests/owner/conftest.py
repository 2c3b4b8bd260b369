import pytest

from plainsight.owner import audit, mark
from tests.owner.world import guilty, write_photos


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"), 40)


@pytest.fixture
def marked(photos, tmp_path):
    return mark(
        photos, label="bird", key=tmp_path / "k", out=tmp_path / "pub", count=10, strength=16
    )


@pytest.fixture
def evidence(photos, marked, tmp_path):
    audit(key=marked.key, suspect=guilty(photos, marked.out), out=tmp_path / "ev", queries=800)
    return tmp_path / "ev"
