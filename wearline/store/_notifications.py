"""The keys that a bucket's notifications name. They are only hints: what is read is what the store then has."""

import json
import re
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import unquote_plus

from wearline.errors import StoreError

_VERSION = re.compile(r"\.versions(/[^/]*)?$")  # SeaweedFS keeps an object's versions in such a folder.
_WAIT_SECONDS = 20


def notified_keys(body: bytes | str, location: str) -> list[str]:
    """Give the store's keys in a notification of S3, also through SNS or EventBridge, or of SeaweedFS."""
    root = f"{location.removeprefix('s3://').strip('/')}/"
    with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return [path.removeprefix(root) for path in _paths(json.loads(body)) if path.startswith(root)]
    return []


def queued_keys(queue_url: str, location: str) -> list[str]:
    """Wait a while for notifications in an SQS queue, take them out, and give their keys."""
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        client = _client(queue_url)
        reply = client.receive_message(QueueUrl=queue_url, MaxNumberOfMessages=10, WaitTimeSeconds=_WAIT_SECONDS)
        if messages := reply.get("Messages", []):
            handles = [{"Id": str(n), "ReceiptHandle": each["ReceiptHandle"]} for n, each in enumerate(messages)]
            client.delete_message_batch(QueueUrl=queue_url, Entries=handles)
    except ClientError as error:
        raise StoreError(f"cannot read {queue_url}: the server answered {error.response['Error']['Code']}") from None
    except BotoCoreError as error:
        raise StoreError(f"cannot reach {queue_url}: {error}") from error
    return [key for each in messages for key in notified_keys(each["Body"], location)]


def _paths(event: dict[str, Any]) -> list[str]:
    """Give each object as its bucket and key."""
    if "Message" in event:
        return _paths(json.loads(event["Message"]))
    if "detail" in event:
        return [f"{event['detail']['bucket']['name']}/{event['detail']['object']['key']}"]
    if "Records" in event:
        found = [record["s3"] for record in event["Records"]]
        return [f"{each['bucket']['name']}/{unquote_plus(each['object']['key'])}" for each in found]
    return [_VERSION.sub("", event["key"].removeprefix("/buckets/"))]


@cache
def _client(queue_url: str) -> Any:
    import boto3

    region = re.match(r"https://sqs\.([\w-]+)\.amazonaws\.com", queue_url)
    return boto3.Session().client("sqs", region_name=region[1] if region else None)
