"""The mirror, against a real MLflow server on loopback."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.integration.servers import wait_for
from tests.plant import TABLE, rows

pytestmark = pytest.mark.slow

NAME = "wearline-pumps-fault"


@contextmanager
def mlflow_server(port, folder):
    command = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    settings = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, cwd=folder, env=settings, start_new_session=True, **quiet) as server:
        try:
            wait_for(lambda: not subprocess.run(["curl", "-fs", f"http://127.0.0.1:{port}/health"], **quiet).returncode)
            yield
        finally:
            os.killpg(server.pid, signal.SIGKILL)


@pytest.mark.integration
def test_versions_and_the_champion_are_mirrored_once_mlflow_is_up(make_plant, tmp_path):
    import mlflow

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    plant, address = make_plant(TABLE), f"http://127.0.0.1:{port}"
    (settings := plant.folder / "wearline.toml").write_text(f'mlflow = "{address}"\n{settings.read_text()}')
    plant.send("a.csv", rows())
    assert plant.do("run").count("MLflow is not up to date") == 1

    with mlflow_server(port, tmp_path):
        plant.send("b.csv", rows(range(24, 30)))
        assert "MLflow" not in plant.do("run") + plant.do("retrain")
        client = mlflow.MlflowClient(address, address)
        assert len(client.search_model_versions(f"name = '{NAME}'")) == len(plant.versions()) == 2
        for command, number in ((["promote", "pumps", 2, "--force"], "2"), (["rollback", "pumps"], "1")):
            plant.do("models", *command)
            champion = client.get_model_version_by_alias(NAME, "champion")
            assert champion.tags["wearline_version"] == number
        metrics = client.get_run(champion.run_id).data.metrics
        assert metrics["minority_gmean"] == plant.versions()[0]["metrics"]["minority_gmean"]
        assert "card.md" in [each.path for each in client.list_artifacts(champion.run_id)]

        readings, stored = plant.readings().query("asset == 'P1'"), plant.predictions().query("asset == 'P1'")
        for kind, column in (("fault", "probability"), ("anomaly", "anomaly_score")):
            first = client.search_model_versions(f"name = 'wearline-pumps-{kind}' and tags.wearline_version = '1'")[0]
            model = mlflow.pyfunc.load_model(f"models:/{first.name}/{first.version}")
            assert model.predict(readings[::-1])[column].tolist() == pytest.approx(stored[column][::-1], nan_ok=True)
