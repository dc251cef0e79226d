"""Make the versioned bucket, and then expire its old versions every six hours by the rules of lifecycle.json.

SeaweedFS stores such rules, but its server does not carry them out. With --check, only say whether the bucket is ready.
"""

import json
import sys
import time
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import boto3

BUCKET = "wearline"
RULES = json.loads(Path(__file__).with_name("lifecycle.json").read_text())["Rules"]


def set_up(s3):
    with suppress(s3.exceptions.BucketAlreadyOwnedByYou, s3.exceptions.BucketAlreadyExists):
        s3.create_bucket(Bucket=BUCKET)
    s3.put_bucket_versioning(Bucket=BUCKET, VersioningConfiguration={"Status": "Enabled"})


def expire(s3, now, prefix=""):
    """Delete the versions that were replaced too long ago, one folder at a time."""
    histories, folders = defaultdict(list), set()
    for page in s3.get_paginator("list_object_versions").paginate(Bucket=BUCKET, Prefix=prefix, Delimiter="/"):
        folders.update(folder["Prefix"] for folder in page.get("CommonPrefixes", []))
        for version in (*page.get("Versions", []), *page.get("DeleteMarkers", [])):
            histories[version["Key"]].append(version)
    for key, versions in histories.items():
        for version in _expired(key, versions, now):
            s3.delete_object(Bucket=BUCKET, Key=key, VersionId=version["VersionId"])
    for folder in sorted(folders):
        expire(s3, now, folder)


def _expired(key, versions, now):
    """Give an object's expired versions, the oldest first, and its delete marker once nothing else is left."""
    rules = [rule for rule in RULES if key.startswith(rule["Filter"]["Prefix"])]
    kept = timedelta(days=min(rule["NoncurrentVersionExpiration"]["NoncurrentDays"] for rule in rules))
    versions = sorted(versions, key=lambda version: (version["IsLatest"], version["LastModified"]))
    old = [version for version, later in pairwise(versions) if later["LastModified"] < now - kept]
    is_deleted = "ETag" not in versions[-1] and versions[-1]["LastModified"] < now - kept
    return versions if is_deleted else old


if __name__ == "__main__":
    client = boto3.client("s3")
    if "--check" in sys.argv:
        sys.exit(client.get_bucket_versioning(Bucket=BUCKET).get("Status") != "Enabled")
    set_up(client)
    while True:
        expire(client, datetime.now(UTC))
        time.sleep(6 * 3600)
