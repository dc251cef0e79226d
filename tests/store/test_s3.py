"""The answers of AWS that moto never gives."""

import time

import pytest
from botocore.awsrequest import AWSResponse

from wearline.errors import StoreError
from wearline.store import Conflict, Missing, open_store, probe


@pytest.mark.parametrize("header", ["If-None-Match", "If-Match"])
def test_a_server_that_ignores_a_condition_is_refused(bucket, header):
    store = open_store(bucket)
    probe(store)
    store._client.meta.events.register(
        "before-sign.s3.PutObject", lambda request, **_: request.headers.__delitem__(header)
    )
    with pytest.raises(StoreError, match=f"ignores {header}"):
        probe(store)
    assert list(store.entries("")) == []


def test_409_is_retried(bucket):
    store, answers = open_store(bucket), [409, 409]

    def answer(**_):
        if answers:
            error = {
                "Error": {"Code": "ConditionalRequestConflict"},
                "ResponseMetadata": {"HTTPStatusCode": answers.pop()},
            }
            return AWSResponse("", 409, {}, None), error
        return None

    store._client.meta.events.register("before-call.s3.PutObject", answer)
    store.swap("head", b"1", None)
    assert not answers
    assert store.get("head") == b"1"


def test_a_write_that_is_repeated_after_a_lost_reply_counts_as_done(bucket):
    store = open_store(bucket)
    assert store.swap("head", b"mine", None) == store.swap("head", b"mine", None)


def test_a_missing_bucket_is_named(bucket):
    with pytest.raises(StoreError, match=r"s3://absent/x/key.*404 NoSuchBucket"):
        open_store("s3://absent/x").get("key")


def test_an_archived_object_counts_as_expired(bucket):
    store = open_store(bucket)
    store.put("in/warm", b"1")
    store._client.put_object(Bucket=store._bucket, Key="plant/in/cold", Body=b"1", StorageClass="GLACIER")
    (listed,) = store.entries("in/")
    assert (listed.key, listed.modified) == ("in/warm", pytest.approx(time.time(), abs=600))
    with pytest.raises(Missing):
        store.get("in/cold")


def test_a_mistyped_endpoint_is_named(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", "127.0.0.1:9")
    with pytest.raises(StoreError, match=r"AWS settings: Invalid endpoint"):
        open_store("s3://mistyped")


def change_if_match(store, change):
    def edit(request, **_):
        if (given := request.headers.get("If-Match")) is not None:
            del request.headers["If-Match"]
            if changed := change(given):
                request.headers["If-Match"] = changed

    store._client.meta.events.register("before-sign.s3.PutObject", edit)


def test_a_server_that_matches_only_bare_etags_works(bucket):
    store = open_store(bucket)
    change_if_match(store, lambda tag: '"never"' if '"' in tag else f'"{tag}"')
    probe(store)
    stale = store.swap("head", b"1", None)
    store.swap("head", b"2", stale)
    with pytest.raises(Conflict):
        store.swap("head", b"3", stale)


def test_a_server_that_matches_no_etag_is_named_as_the_cause(bucket):
    store = open_store(bucket)
    change_if_match(store, lambda _: '"never"')
    with pytest.raises(StoreError, match="refuses a write with If-Match, although nothing else has changed"):
        probe(store)


def test_a_deleted_document_stays_deleted_on_a_server_that_would_bring_it_back(bucket):
    store = open_store(bucket)
    change_if_match(store, lambda tag: tag if list(store.entries("")) else None)
    probe(store)
    token = store.swap("head", b"1", None)
    store.delete("head")
    with pytest.raises(Conflict):
        store.swap("head", b"2", token)
    assert (store.recreates_on_swap, store.entry("head")) == (True, None)


def test_no_checksum_is_sent_that_some_servers_do_not_know(bucket):
    store, sent = open_store(bucket), set()
    store._client.meta.events.register(
        "before-send.s3", lambda request, **_: sent.update(map(str.lower, request.headers))
    )
    store.put("key", b"1")
    store.get("key")
    assert [name for name in sent if "checksum" in name or "trailer" in name or "md5" in name] == ["content-md5"]
