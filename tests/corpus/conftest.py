import pytest

from kgemb.errors import KgembWarning


@pytest.fixture
def write(tmp_path):
    """Write text or bytes, exactly as given, to a file of that name."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(autouse=True)
def unexpected_warnings_fail(recwarn):
    yield
    assert not [warning.message for warning in recwarn if warning.category is KgembWarning]
