import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest
import requests

import kgemb

MARKUP = """<script>window.hacked=1</script><img src=x onerror="window.hacked=1">'"&amp;"""
IDS = ["nan", "007", "AC/DC", "..", "C++ & 100% #1?", "=1+1", "tab\there", MARKUP]


class Client(requests.Session):
    """Takes paths, and sends them to one server."""

    def __init__(self, url):
        super().__init__()
        self.url, self.trust_env = url, False

    def request(self, method, url, **keywords):
        return super().request(method, self.url + url.removeprefix(self.url), **keywords)

    def ask(self, path, **parameters):
        response = self.get(path, params=parameters)
        response.raise_for_status()
        return response.json()


@contextmanager
def running(store, *options):
    command = [sys.executable, "-m", "kgemb", "serve", store, "--port", "0", *options]
    log = store.with_name("server.log")
    with log.open("w") as errors, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline().decode())
            assert address, log.read_text()
            with Client(address[0]) as client:
                client.store = store
                yield client
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text()


@pytest.fixture(scope="session")
def markup():
    return MARKUP


@pytest.fixture(params=IDS)
def awkward_id(request):
    return request.param


@pytest.fixture(scope="package")
def server(example_store, tmp_path_factory):
    """The example store with awkward ids added, and an entity whose every field is markup."""
    store = shutil.copytree(example_store, tmp_path_factory.mktemp("open") / "example")
    entities = [{"id": entity, "name": f"Oddity {'ABCDEFGH'[n] * 4}"} for n, entity in enumerate(IDS)]
    entities[-1] |= {
        "name": MARKUP,
        "aliases": ["Zorblax"],
        "types": [MARKUP],
        "description": f"A city. {MARKUP}",
    }
    kgemb.add(store, entities=entities)
    with running(store) as client:
        yield client


@pytest.fixture(scope="package")
def private(example_store, server, tmp_path_factory):
    """A server whose token is "sesame", and which pages from the other server may read."""
    store = shutil.copytree(example_store, tmp_path_factory.mktemp("private") / "secrets")
    options = "--token", "sesame", "--allow-origin", server.url, "--allow-host", "kb.example"
    with running(store, *options) as client:
        yield client
