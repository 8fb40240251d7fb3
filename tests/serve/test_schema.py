import subprocess
import sys


def test_schemathesis_finds_no_server_error_or_undeclared_answer(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    options = [
        "--checks",
        checks,
        "--phases",
        "examples,coverage,fuzzing",
        "--max-examples",
        "15",
        "--seed",
        "0",
    ]
    run = subprocess.run(
        [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options],
        cwd=tmp_path,
        capture_output=True,
        encoding="utf-8",
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "generated" in run.stdout
