import pytest

from tests.ingest.inbox import Inbox


@pytest.fixture
def make_inbox(tmp_path, bare_flows):
    """Make a workspace whose `ingest` runs the stage's own code with no report to Prefect."""
    return lambda settings: Inbox(tmp_path / "workspace", settings)
