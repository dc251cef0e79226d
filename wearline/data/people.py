"""The names under which people's actions go into the histories."""

import getpass
import unicodedata

PIPELINE = "wearline"
"""The name under which runs write in a case's log."""
_OWN_NAMES = ("gate", PIPELINE)
"""The names under which the product records its own decisions."""


def is_person(name: str) -> bool:
    """Say whether a name can be told from no name, and from the product's own."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name))).casefold()
    return letters not in ("", *_OWN_NAMES)


def local_user() -> str:
    """Name whoever runs this process. An account that has one of the product's own names is marked as an account."""
    try:
        name = getpass.getuser()
    except KeyError, OSError:  # A container's user may have no name.
        name = ""
    return name if is_person(name) else f"the account {name}" if name else "an unnamed account"
