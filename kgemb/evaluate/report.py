"""An evaluation for people to read: its figures as text, and a page with the calibration plot and errors."""

from os import PathLike
from pathlib import Path

from msgspec import structs

from kgemb.errors import KgembError
from kgemb.evaluate.linking import LinkMetrics
from kgemb.evaluate.triples import TripleMetrics

_SIGNATURE = b"<!doctype html><!-- kgemb evaluation report -->"


def figures(metrics: LinkMetrics | TripleMetrics) -> list[tuple[str, str]]:
    """The name and value of each headline figure."""
    if not isinstance(metrics, LinkMetrics):
        return [(name, str(round(value, 4))) for name, value in structs.asdict(metrics).items()]
    rows = [
        ("mentions", f"{metrics.mentions:,}, of which {metrics.known:,} known"),
        ("accuracy, known", _shares("{} (the prior alone: {})", metrics.accuracy_known, metrics.prior_known)),
        ("accuracy, all", _shares("{}", metrics.accuracy_all)),
        ("candidate recall", _shares("{}", metrics.candidate_recall)),
    ]
    for name, scores in (("NIL", metrics.nil), ("end to end", metrics.end_to_end)):
        if scores:
            rows.append((name, _shares("precision {}, recall {}, F1 {}", *structs.astuple(scores))))
    return [*rows, ("calibration error", f"{metrics.calibration_error:.3f}")]


def _shares(pattern: str, *shares: float | None) -> str:
    return pattern.format(*("-" if share is None else f"{share:.1%}" for share in shares))


def check_report_path(path: Path) -> None:
    """Refuse to replace anything but an earlier report."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_SIGNATURE)) in (_SIGNATURE, b""):
                return
    if path.exists():
        raise KgembError(
            f"{path} exists and is not a kgemb report, so it is left alone. Choose another name."
        )


def write_report(metrics: LinkMetrics | TripleMetrics, path: str | PathLike[str]) -> None:
    """Write one HTML file that has no script and loads nothing."""
    from jinja2 import Environment, PackageLoader

    path = Path(path)
    check_report_path(path)
    template = Environment(loader=PackageLoader(__package__, "."), autoescape=True).get_template(
        "report.html"
    )
    page = template.render(figures=figures(metrics), links=isinstance(metrics, LinkMetrics) and metrics)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(_SIGNATURE + page.encode())
