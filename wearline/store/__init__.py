"""Where all state lives: a local folder or an S3 bucket, behind one interface."""

from wearline.store._base import Conflict, Entry, Missing, Store, Unsettled
from wearline.store._documents import damaged, read_json, update_json, write_json
from wearline.store._notifications import notified_keys, queued_keys
from wearline.store._open import FORMAT, check_format, open_store, prepare, probe

__all__ = [
    "FORMAT",
    "Conflict",
    "Entry",
    "Missing",
    "Store",
    "Unsettled",
    "check_format",
    "damaged",
    "notified_keys",
    "open_store",
    "prepare",
    "probe",
    "queued_keys",
    "read_json",
    "update_json",
    "write_json",
]
