"""Versions, promotion and rollback, through the commands."""

import io
from dataclasses import replace

import joblib
import pandas as pd
import pytest

from tests.plant import TABLE, rows
from wearline.data import recipe
from wearline.evaluation.decision import Decision
from wearline.models.fault import training as fault
from wearline.models.fault.model import FaultModel
from wearline.monitoring.fleet_state import FleetState
from wearline.pipeline import publish
from wearline.pipeline.retrain import Retraining
from wearline.registry import versions
from wearline.registry.index import Index
from wearline.registry.versions import LINEAGE, MODEL, read_file


def champion(plant):
    return plant.status()["champions"]["fault"]


def model_key(plant, version):
    index = Index.load(plant.fleet, "fault")
    return f"{index.prefix}{index.version(version).folder}/{MODEL}"


def new_recipe(plant, ignored):
    """Change the features, after which a challenger need only pass the absolute rules."""
    plant.configure(f'{TABLE}ignore = ["{ignored}"]')
    plant.do("run")


@pytest.fixture
def plant(make_plant):
    plant = make_plant(TABLE)
    plant.send("history.csv", rows())
    plant.do("run")
    assert champion(plant) == 1
    return plant


def test_a_version_has_its_decision_lineage_and_card(plant):
    shown = plant.ask("models", "show", "pumps")
    assert (shown["decision"], shown["lineage"]["readings"]) == ("promoted", 1440)
    assert [(change["who"], change["champion"]) for change in shown["history"]] == [("gate", 1)]
    index = Index.load(plant.fleet, "fault")
    lineage = pd.read_parquet(io.BytesIO(read_file(index, index.champion, LINEAGE)))
    assert set(lineage["sha256"]) == {plant.files().loc["history.csv", "sha256"]}
    assert lineage.groupby("label")["readings"].sum().to_dict() == {"cavitation": 240, "normal": 1200}
    assert "Confusion matrix" in plant.do("models", "show", "pumps")


def test_retraining_on_unchanged_data_does_nothing(plant):
    before = plant.ask("models", "list", "pumps")
    plant.send("the same again.csv", rows())
    plant.do("run")
    assert plant.ask("models", "list", "pumps") == before


def test_a_challenger_that_is_no_better_is_refused_unless_forced(plant):
    plant.send("more.csv", rows([100]))
    plant.do("run")
    assert [version["decision"] for version in plant.versions()] == ["promoted", "rejected"]
    assert plant.command("models", "promote", "pumps", 2).status == 1
    assert "version 2 (unproven)" in plant.do("models", "promote", "pumps", 2, "--force")
    plant.do("models", "promote", "pumps", 1, "--force")  # Nothing stands in its way, so it is not forced.
    history = plant.ask("models", "show", "pumps")["history"]
    assert [change["action"] for change in history] == ["promote", "force_promote", "promote"]
    plant.do("score")
    alerts = FleetState.load(plant.fleet).outbox
    assert [each["facts"]["version"] for each in alerts if each["facts"].get("kind") == "fault"] == [1, 2, 1]


def test_retraining_never_undoes_a_rollback(plant):
    new_recipe(plant, "speed")
    assert champion(plant) == 2
    plant.do("models", "rollback", "pumps", "--reason", "too many alarms")
    plant.send("more.csv", rows([100]))
    plant.do("run")
    assert (champion(plant), plant.versions()[-1]["decision"]) == (1, "awaiting_approval")
    plant.do("models", "promote", "pumps", 3)
    history = plant.ask("models", "show", "pumps")["history"]
    assert [(change["action"], change["champion"]) for change in history[2:]] == [("rollback", 1), ("approve", 3)]
    assert history[2]["why"] == "too many alarms"


def test_a_waiting_version_is_judged_again_after_a_rollback(plant):
    plant.do("models", "freeze", "pumps")
    new_recipe(plant, "speed")
    plant.do("models", "promote", "pumps", 2)
    new_recipe(plant, "flow")
    plant.do("models", "rollback", "pumps")
    assert "never judged against version 1" in plant.command("models", "promote", "pumps", 3).err
    plant.do("run")
    plant.do("models", "promote", "pumps", 4)
    assert champion(plant) == 4


def test_manual_promotion_waits_for_a_person(make_plant):
    plant = make_plant(TABLE + 'promotion = "manual"')
    plant.send("history.csv", rows())
    plant.do("run")
    assert (champion(plant), plant.versions()[0]["decision"]) == (None, "awaiting_approval")
    plant.do("models", "promote", "pumps", 1)
    assert (champion(plant), plant.versions()[0]["decision"]) == (1, "promoted")


def test_a_truncated_version_is_never_promoted(plant):
    new_recipe(plant, "speed")
    store, key = plant.fleet.store, model_key(plant, 1)
    store.put(key, store.get(key)[:-10])
    for command in (["promote", "pumps", 1, "--force"], ["rollback", "pumps"]):
        result = plant.command("models", *command)
        assert (result.status, champion(plant)) == (1, 2)
        assert f"{key} does not match its checksum" in result.err


def test_a_damaged_champion_is_reported_and_then_replaced(plant):
    plant.fleet.store.put(model_key(plant, 1), b"")
    assert "damaged" in plant.command("score").err
    assert "damaged" in plant.command("status").err
    plant.do("run")
    assert champion(plant) == 2


def test_a_version_whose_outputs_have_changed_is_refused_before_the_switch(plant, monkeypatch):
    new_recipe(plant, "speed")
    honest = FaultModel.probabilities
    monkeypatch.setattr(FaultModel, "probabilities", lambda model, data: honest(model, data)[:, ::-1])
    result = plant.command("models", "rollback", "pumps")
    assert (result.status, champion(plant)) == (1, 2)
    assert "probe inputs" in result.err


def test_of_two_candidates_at_once_the_later_is_judged_against_the_other(plant, monkeypatch):
    fleet, faced, train = plant.fleet, [], fault.train

    def train_with_a_rival(job):
        challenger = train(job)
        rival = replace(challenger, judge=lambda _: Decision("promoted", "The rival passed."))

        def judge(champion):
            faced.append(champion.version)
            if len(faced) == 1:
                publish.publish(fleet, "fault", rival, job.data, snapshot.head, inputs=0, known=1)
            return challenger.judge(champion)

        return replace(challenger, judge=judge)

    plant.send("more.csv", rows([100]))
    plant.do("ingest")
    monkeypatch.setattr(fault, "train", train_with_a_rival)
    snapshot = Retraining(fleet)
    assert snapshot.retrain("fault").version == 3
    assert (faced, champion(plant)) == ([1, 2], 2)


def test_an_exported_model_gives_the_stored_verdicts(plant, tmp_path):
    plant.do("models", "export", "pumps", tmp_path / "model.joblib")
    labels = joblib.load(tmp_path / "model.joblib").predict(plant.readings()[["flow", "pressure", "speed"]])
    stored = plant.predictions()
    named = stored["label"] != "unusual"
    assert named.mean() > 0.95
    assert labels[named].tolist() == stored["label"][named].tolist()


def test_a_champion_whose_outputs_have_changed_is_replaced_even_on_unchanged_data(plant, monkeypatch):
    honest = FaultModel.probabilities
    monkeypatch.setattr(FaultModel, "probabilities", lambda model, data: honest(model, data) * 0.9 + 0.05)
    monkeypatch.setattr(versions, "_PACKAGE", plant.folder)  # other code under the same release number
    monkeypatch.setattr(versions, "library_releases", versions.library_releases.__wrapped__)
    plant.do("run")
    assert champion(plant) == 2


def test_a_version_whose_features_can_no_longer_be_made_is_refused_before_the_switch(plant, monkeypatch):
    new_recipe(plant, "speed")
    honest = recipe.recipe_of
    monkeypatch.setattr(recipe, "recipe_of", lambda fleet: honest(fleet) | {"version": "of a later release"})
    result = plant.command("models", "rollback", "pumps")
    assert (result.status, champion(plant)) == (1, 2)
    assert "can no longer be made" in result.err
