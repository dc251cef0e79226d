"""Real parts for the tests: a Prefect server, an S3 server and workspaces, all on loopback."""

import atexit
import logging
import os
import shutil
import signal
import tempfile
import uuid
from pathlib import Path

import pytest

from benchmarks import s3_server
from tests.integration.servers import need
from wearline.cli.orchestrator import prefect_server
from wearline.importing import NO_TELEMETRY
from wearline.monitoring.prefect_api import is_up

# Set before any library reads them, so that no test can reach a developer's own Prefect server or AWS account.
for name in set(os.environ) - {"WEARLINE_DATA", "WEARLINE_NO_SKIPS"}:
    if name.startswith(("AWS_", "PREFECT_", "WEARLINE_")):
        del os.environ[name]
os.environ.update(
    NO_TELEMETRY,
    AWS_ACCESS_KEY_ID="testkey",
    AWS_SECRET_ACCESS_KEY="testsecret123",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL="http://127.0.0.1:9",
    PREFECT_HOME=tempfile.mkdtemp(prefix="wearline-tests-"),
    PREFECT_SERVER_EPHEMERAL_ENABLED="false",
    PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL",
)
atexit.register(shutil.rmtree, os.environ["PREFECT_HOME"], ignore_errors=True)
# A shell's background job ignores Ctrl-C, and so would the commands that tests stop with it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark as slow every test that needs the Prefect server or the public data."""
    for item in items:
        if {"prefect_api", "data_dir"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs every server and the browser, so there a skipped integration test is a failure."""
    report = yield
    if report.skipped and item.get_closest_marker("integration") and os.environ.get("WEARLINE_NO_SKIPS"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def data_dir():
    """The folder of the public data sets."""
    if not os.environ.get("WEARLINE_DATA"):
        pytest.skip("WEARLINE_DATA is not set")
    return Path(os.environ["WEARLINE_DATA"]).resolve()


@pytest.fixture(scope="session")
def prefect_api():
    """One Prefect server for all flows, in this process and in the commands that it starts."""
    with prefect_server(Path(os.environ["PREFECT_HOME"])) as url, pytest.MonkeyPatch.context() as patch:
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker
        from prefect.settings import PREFECT_API_URL, temporary_settings

        assert is_up(url, 180)
        patch.setenv("PREFECT_API_URL", url)
        with temporary_settings({PREFECT_API_URL: url}):
            yield url
            EventsWorker.drain_all()
            APILogWorker.drain_all()


@pytest.fixture(scope="session")
def moto_endpoint():
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def make_bucket(monkeypatch):
    """Make a bucket on the S3 server at an endpoint, and give the location of a store in it."""
    import boto3

    def make(endpoint):
        monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
        name = uuid.uuid4().hex
        boto3.client("s3").create_bucket(Bucket=name)
        return f"s3://{name}/plant"

    return make


@pytest.fixture
def bucket(moto_endpoint, make_bucket):
    """The location of a new store on moto's S3 server."""
    return make_bucket(moto_endpoint)


@pytest.fixture(scope="session")
def seaweedfs_endpoint(tmp_path_factory):
    need("weed")
    with s3_server.seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as endpoint:
        yield endpoint


@pytest.fixture
def seaweedfs(seaweedfs_endpoint, make_bucket):
    """The location of a new store on SeaweedFS."""
    return make_bucket(seaweedfs_endpoint)


@pytest.fixture
def bare_flows():
    """Run flows without Prefect."""
    from tests.bare import disable_prefect

    with disable_prefect():
        yield


@pytest.fixture
def make_plant(request, tmp_path):
    """Make a workspace with one fleet, `pumps`. Its flows use Prefect only if the test requests `prefect_api`."""
    from tests.plant import Plant

    if "prefect_api" not in request.fixturenames:
        request.getfixturevalue("bare_flows")

    def make(settings, store="store"):
        return Plant(tmp_path / uuid.uuid4().hex[:8], settings, store)

    return make
