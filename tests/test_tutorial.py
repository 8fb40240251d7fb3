import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from kgemb.cli import app

TUTORIAL = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text("utf-8")


def without_confidences(output):
    return [re.sub(r" \d\.\d\d$", "", " ".join(line.split())) for line in output.splitlines()]


def test_every_command_runs_and_prints_the_links_shown(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in re.findall(r'```\w+ title="(.+?)"\n(.*?)```', TUTORIAL, re.DOTALL):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content, "utf-8")
    sessions = "".join(re.findall(r"```console\n(.*?)```", TUTORIAL, re.DOTALL))
    steps = re.findall(r"^\$ kgemb (.*)\n((?:[^$].*\n)*)", sessions, re.MULTILINE)
    assert len(steps) == TUTORIAL.count("$ kgemb") > 0
    for command, shown in steps:
        result = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
        assert result.exit_code == 0, command
        if shown:
            assert without_confidences(result.stdout) == without_confidences(shown), command
        elif command.startswith("complete") or "--explain" in command:
            assert "vinegar" in result.stdout, command
