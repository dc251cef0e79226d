"""The route that scores a posted file or rows. It stores nothing."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from wearline.dashboard.context import TheFleet
from wearline.errors import BadFileError
from wearline.monitoring.predictions import as_shown
from wearline.pipeline.predict import InputFile, predict

router = APIRouter(prefix="/api")
MOST_BYTES, MOST_READINGS = 2**25, 10_000


@router.post("/fleets/{fleet}/predict")
async def score(
    fleet: TheFleet,
    request: Request,
    name: str = "posted",
    asset: str | None = None,
    sample_rate_hz: Annotated[float | None, Query(gt=0, le=1e8)] = None,
    speed_rpm: Annotated[float | None, Query(ge=0, le=1e6)] = None,
) -> list[dict[str, Any]]:
    """Give the champions' verdicts on a file, as the body or a form's field, or on JSON rows. Up to 32 MiB."""
    size = request.headers.get("content-length", "")
    if not size.isdigit():
        raise HTTPException(411, "Send the length of the file as Content-Length.")
    if int(size) > MOST_BYTES:
        raise HTTPException(413, f"The limit is {MOST_BYTES // 2**20} MiB. Put larger files in the inbox.")
    file = await _posted_file(request, name)
    given: dict[str, Any] = {"asset": asset, "sample_rate_hz": sample_rate_hz, "speed_rpm": speed_rpm}

    def work() -> list[dict[str, Any]]:
        return as_shown(fleet, *predict(fleet, [file], most_readings=MOST_READINGS, **given))

    try:
        return await run_in_threadpool(work)
    except BadFileError as error:
        raise HTTPException(422, str(error)) from None


async def _posted_file(request: Request, name: str) -> InputFile:
    if request.headers.get("content-type", "").startswith("multipart/form-data"):
        async with request.form(max_files=1) as form:
            upload = next((each for each in form.values() if isinstance(each, UploadFile)), None)
            if upload is None:
                raise HTTPException(422, "The form has no file.")
            return InputFile(upload.filename or name, await upload.read())
    body = await request.body()
    if body.lstrip().startswith(b"{") and b'"rows"' in body[:40]:
        try:
            body = json.dumps(json.loads(body)["rows"]).encode()
        except ValueError, KeyError, RecursionError:
            raise HTTPException(422, 'Send rows as {"rows": [{"column": value}]}.') from None
    return InputFile(name, body)
