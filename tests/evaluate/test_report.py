from html import unescape

import pytest

import kgemb
from kgemb.evaluate.report import write_report

MARKUP = """<script>alert("'")</script>"""


@pytest.fixture(scope="module")
def metrics(example_store):
    mentions = [{"start": 0, "end": 7, "entity": MARKUP}]
    return kgemb.evaluate(example_store, [{"id": MARKUP, "text": f"Jakarta {MARKUP}", "mentions": mentions}])


def test_the_page_plots_calibration_and_quotes_errors_as_text(metrics, tmp_path):
    write_report(metrics, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.count("<circle") == len(metrics.calibration) == 1
    assert "<mark>Jakarta</mark>" in page
    assert "<script" not in page
    assert unescape(page).count(MARKUP) == 3


def test_only_an_earlier_report_is_replaced(metrics, tmp_path):
    path = tmp_path / "report.html"
    write_report(metrics, path)
    write_report(metrics, path)
    path.write_text("mine")
    with pytest.raises(kgemb.KgembError, match="left alone"):
        write_report(metrics, path)
    assert path.read_text() == "mine"
