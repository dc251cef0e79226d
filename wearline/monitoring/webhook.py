"""Sending alerts and the heartbeat. The addresses are secrets, so no message, log or record ever holds one."""

import logging
import os
import re
import ssl
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple

import httpx
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from wearline.monitoring.alerts import Alert, group_payload, payload
from wearline.store import Store, update_json

WEBHOOK, HEARTBEAT = "WEARLINE_WEBHOOK_URL", "WEARLINE_HEARTBEAT_URL"
RETRY_SECONDS = (1.0, 3.0)
POST_SECONDS = 1.0
_MOST_SINGLY, _LARGEST_GROUP = 5, 20
_LONGEST_WAIT_SECONDS, _LONGEST_PAUSE_SECONDS = 15, 3600
_TIMEOUT_SECONDS = 10
_CLAIM_SECONDS = 240
_LONGEST_SEND_SECONDS = 90
_KEPT_UNTRIED_SECONDS = 86_400

logging.getLogger("httpx").setLevel(logging.WARNING)  # Below that, it logs every address.


class Pace:
    """Keeps the posts to one address a second apart, as Slack asks, or further if it has said so."""

    def __init__(self, next_post: float = 0.0) -> None:
        self.next_post = next_post

    def wait(self) -> bool:
        """Sleep until the next post may go. Gives False at once if that is too far off for a run to wait."""
        if (seconds := self.next_post - time.time()) > _LONGEST_WAIT_SECONDS:
            return False
        time.sleep(max(seconds, 0))
        return True

    def hold(self, seconds: float) -> None:
        self.next_post = max(self.next_post, time.time() + seconds)


class Sent(NamedTuple):
    """The `error` that stopped an outbox, the alerts that are `left` in it, and those `dropped` as too old."""

    error: str | None
    left: list[Alert]
    dropped: list[Alert]


def call(variable: str, body: dict[str, Any] | None = None, pace: Pace | None = None) -> str | None:
    """Post to the address in an environment variable, or with no body get it. Gives the error, if there is one."""
    address, pace = os.environ.get(variable, "").strip(), pace or Pace()
    if not address:
        return None
    if not re.fullmatch(r"https?://\S+", address):
        return f"{variable} is not an http or https address"
    method, headers = ("POST", {"Idempotency-Key": ascii(body["id"])[1:-1]}) if body else ("GET", {})
    for pause in (*RETRY_SECONDS, 0):
        if not pace.wait():
            return f"{variable} has asked for a pause until {datetime.fromtimestamp(pace.next_post, UTC):%H:%M} UTC"
        try:
            reply = httpx.request(method, address, json=body, headers=headers, timeout=_TIMEOUT_SECONDS, verify=_tls())
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as failure:
            error = f"{variable} could not be reached ({_describe_failure(failure)})"
        else:
            pace.hold(max(POST_SECONDS, _retry_after(reply)))
            if reply.is_success:
                return None
            error = f"{variable} answered with status {reply.status_code}"
            if not reply.is_server_error and reply.status_code not in (408, 429):
                break
        pace.hold(pause)
    return error


def send_outbox(store: Store, key: str, dashboard_url: str | None, pace: Pace | None) -> Sent:
    """Send a document's `outbox` in order, unless there is no `pace` to send at. What fails waits for the next run.

    An alert is claimed before it is sent and removed after, so two runs do not both send it and a killed run loses
    none. One that no webhook was tried for is kept for a day, in case another process has one.
    """
    own, started, has_webhook = uuid.uuid4().hex, time.time(), bool(os.environ.get(WEBHOOK))
    dropped: list[Alert] = []

    def change(edit: Callable[[list[Alert]], list[Alert]]) -> list[Alert]:
        def apply(document: dict[str, Any]) -> list[Alert]:
            if document.get("outbox"):
                document["outbox"] = edit(document["outbox"])
            return list(document.get("outbox", []))

        return update_json(store, key, apply)

    def claim(outbox: list[Alert]) -> list[Alert]:
        dropped[:] = [
            each for each in outbox if "claim" not in each and started - each["queued"] >= _KEPT_UNTRIED_SECONDS
        ]
        mine = {"claim": own, "until": started + _CLAIM_SECONDS}
        kept = [alert for alert in outbox if alert not in dropped]
        return [alert | mine if has_webhook and alert.get("until", 0) < started else alert for alert in kept]

    def remove_posted(outbox: list[Alert]) -> list[Alert]:
        return [alert for alert in outbox if alert["id"] not in {each["id"] for each in posted}]

    def release(outbox: list[Alert]) -> list[Alert]:
        return [alert | {"until": 0} if alert.get("claim") == own else alert for alert in outbox]

    error, left = None, change(claim)
    while waiting := [alert for alert in left if alert.get("claim") == own]:
        if error or not pace or time.time() > started + _CLAIM_SECONDS - _LONGEST_SEND_SECONDS:
            left = change(release)
            break
        posted = waiting[:_LARGEST_GROUP] if len(waiting) > _MOST_SINGLY else waiting[:1]
        body = group_payload(posted, dashboard_url) if posted[1:] else payload(posted[0], dashboard_url)
        if not (error := call(WEBHOOK, body, pace)):
            left = change(remove_posted)
    return Sent(error, [alert for alert in left if alert.get("until", 0) < started], dropped)


def _describe_failure(failure: BaseException) -> str:
    """Return the certificate problem behind `failure`, or else its type. The result omits the secret address."""
    cause: BaseException | None = failure
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            problem = cause.verify_message.partition(", certificate is not valid for")[0]
            return f"TLS certificate verification failed: {problem}"
        cause = cause.__cause__ or cause.__context__
    return type(failure).__name__


def _retry_after(reply: httpx.Response) -> float:
    """Give the seconds that a refusal asks the sender to wait, as a number or a date."""
    with suppress(InvalidHeader):
        return min(Retry().parse_retry_after(reply.headers.get("Retry-After", "0")), _LONGEST_PAUSE_SECONDS)
    return 0.0


@cache
def _tls() -> ssl.SSLContext:
    """Trust the system's certificate authorities, among which a plant may have its own."""
    return ssl.create_default_context()
