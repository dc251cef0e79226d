"""The tasks that train and score."""

from wearline.data.workspace import Fleet
from wearline.pipeline.retrain import Retraining
from wearline.pipeline.score import Scoring
from wearline.registry.index import Version
from wearline.tasks import stage


@stage
def load_labelled_readings(fleet: Fleet) -> Retraining:
    """Take the snapshot that all of a fleet's models are trained on."""
    return Retraining(fleet)


@stage
def retrain(snapshot: Retraining, kind: str) -> Version | None:
    """Train a challenger, put it to the gate and publish it."""
    return snapshot.retrain(kind)


@stage
def score(scoring: Scoring, kind: str) -> int:
    """Give new readings the champion's verdicts."""
    return scoring.score(kind)
