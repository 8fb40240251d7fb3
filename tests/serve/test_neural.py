import pytest
from typer.testing import CliRunner

from kgemb import KgembError
from kgemb.cli import app


def test_a_store_with_no_networks_is_refused_at_the_start(example_store):
    pytest.importorskip("torch")
    with pytest.raises(KgembError, match="has no neural re-ranker"):
        CliRunner().invoke(
            app, ["serve", str(example_store), "--port", "0", "--neural"], catch_exceptions=False
        )
