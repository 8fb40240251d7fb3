import pytest

from kgemb import KgembError
from kgemb.serve.app import create_app


def test_every_route_but_health_and_the_manifest_needs_the_token(private):
    routes = [
        (method, path)
        for path, methods in private.ask("/openapi.json")["paths"].items()
        for method in methods
    ]
    answered = [route for route in routes if private.request(*route).status_code != 401]
    assert answered == [("get", "/reconcile"), ("get", "/health")]
    assert private.get("/reconcile?queries={}").status_code == 401


@pytest.mark.parametrize(("token", "status"), [("sesame", 200), ("sesam", 401), ("sésame", 401), ("", 401)])
def test_the_token_goes_in_a_header_or_the_address(private, token, status):
    assert private.get("/info", headers={"Authorization": f"Bearer {token}".strip()}).status_code == status
    assert private.get("/info", params={"token": token}).status_code == status


def test_only_allowed_host_names_are_answered(server, private):
    def status(client, host):
        return client.get("/health", headers={"Host": host}).status_code

    assert [status(server, host) for host in ("localhost:1", "kb.example")] == [200, 400]
    assert status(private, "kb.example") == 200


def test_only_allowed_origins_get_cors_headers(server, private):
    def allowed(client, origin):
        return client.get("/health", headers={"Origin": origin}).headers.get("Access-Control-Allow-Origin")

    assert allowed(private, server.url) == server.url
    assert allowed(private, "null") is allowed(server, private.url) is None


@pytest.mark.parametrize(
    "options",
    [{"token": ""}, {"origins": ["localhost:3333"]}, {"origins": ["http://a/b"]}, {"hosts": ["a:80"]}],
)
def test_a_setting_that_could_never_match_is_refused(example_store, options):
    with pytest.raises(KgembError):
        create_app(example_store, **options)
