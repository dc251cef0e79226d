"""Whether a version can serve, and whether it may without being forced."""

from wearline.errors import RegistryError
from wearline.registry.index import Index, Version
from wearline.registry.versions import MODEL, read_manifest, verify_version


def damage(index: Index, version: Version | None) -> str | None:
    """Say what is wrong with a version's stored files, if anything is."""
    try:
        if version and holds_model(index, version):
            verify_version(index, version)
    except RegistryError as error:
        return str(error)
    return None


def holds_model(index: Index, version: Version) -> bool:
    """Say whether there is a model to serve. A retraining with too little data stores only its decision."""
    return MODEL in read_manifest(index, version)["sha256"]


def objection(index: Index, version: Version) -> str | None:
    """Say why a version can become the champion only by force, if that is so."""
    if version.decision in ("rejected", "insufficient_evidence"):
        return f"Version {version.version} did not pass the gate. {version.reason}"
    champion = index.champion and index.champion.version
    if version.decision == "awaiting_approval" and version.judged_against != champion:
        return f"Version {version.version} was never judged against version {champion}, which is the champion now."
    return None
