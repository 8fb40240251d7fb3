"""An evaluation for people to read: its figures as text, and a page with the calibration plot and errors."""

from os import PathLike
from pathlib import Path

from msgspec import structs

from kgemb.errors import KgembError
from kgemb.evaluate.discovery import MentionMetrics
from kgemb.evaluate.linking import LinkMetrics
from kgemb.evaluate.scores import Scores
from kgemb.evaluate.triples import TripleMetrics

_SIGNATURE = b"<!doctype html><!-- kgemb evaluation report -->"


Metrics = LinkMetrics | MentionMetrics | TripleMetrics
_MEASURES = {
    "ner": "NER",
    "nerc": "NERC",
    "nerlc": "NERLC",
    "ceafm": "CEAFm",
    "b_cubed": "B-cubed",
    "muc": "MUC",
}


def figures(metrics: Metrics) -> list[tuple[str, str]]:
    """The name and value of each headline figure."""
    if isinstance(metrics, TripleMetrics):
        return [(name, str(round(value, 4))) for name, value in structs.asdict(metrics).items()]
    if isinstance(metrics, MentionMetrics):
        classes = [(f"  {name}", _scores(scores)) for name, scores in metrics.classes.items()]
        parts = [(f"{name} alone", _scores(scores)) for name, scores in metrics.parts.items()]
        return [("mentions", f"{metrics.mentions:,}"), *_measures("", metrics), *classes, *parts]
    return [
        ("mentions", f"{metrics.mentions:,}, of which {metrics.known:,} known"),
        ("accuracy, known", _shares("{} (the prior alone: {})", metrics.accuracy_known, metrics.prior_known)),
        ("accuracy, all", _shares("{}", metrics.accuracy_all)),
        ("candidate recall", _shares("{}", metrics.candidate_recall)),
        ("NIL", _scores(metrics.nil)),
        *([("end to end", _scores(metrics.end_to_end))] if metrics.end_to_end else []),
        *_measures("", metrics.discovery),
        *_measures("coreference, ", metrics.coreference),
        ("calibration error", f"{metrics.calibration_error:.3f}"),
    ]


def _measures(prefix: str, metrics: object) -> list[tuple[str, str]]:
    present = ((name, getattr(metrics, field, None)) for field, name in _MEASURES.items())
    return [(prefix + name, _scores(scores)) for name, scores in present if scores]


def _scores(scores: Scores) -> str:
    return _shares("precision {}, recall {}, F1 {}", *structs.astuple(scores))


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


def write_report(metrics: Metrics, path: str | PathLike[str]) -> None:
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
