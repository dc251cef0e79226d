"""Who may see the dashboard and act on it, and what its pages may load."""

import base64
import hmac
import re
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import JSONResponse

from wearline.data.people import is_person, local_user
from wearline.monitoring.addresses import ip_address_of, is_loopback

# Plotly fills an empty style element through the CSSOM; this is the sum of no text.
_EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_HEADERS = {
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY_STYLE}; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="wearline", charset="UTF-8"'}
_OWN_SITE = ("same-origin", "none")


class Guard:
    """Checks the Host header, the password and the origin of actions, and notes who asks in `request.state.who`."""

    def __init__(self, password: str | None, public_url: str | None) -> None:
        self._password = password
        self._names = {socket.gethostname().lower(), urlsplit(public_url or "").hostname}
        self._public = urlsplit(public_url).netloc if public_url and password else None

    async def __call__(self, request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        response = self._refusal(request) or await proceed(request)
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-cache" if "etag" in response.headers else "no-store")
        return response

    def _refusal(self, request: Request) -> Response | None:
        host = request.headers.get("host", "")
        if not self._is_ours(host):
            remedy = "Set WEARLINE_PASSWORD, give this address as alerts.dashboard_url in wearline.toml, and restart."
            return JSONResponse({"error": f"The dashboard does not answer to this host name. {remedy}"}, 400)
        request.state.who = self._who(request)
        if request.state.who is None and request.scope["path"] != "/healthz":
            return JSONResponse({"error": "Give your own name, and the dashboard's password."}, 401, _CHALLENGE)
        if request.method not in ("GET", "HEAD"):
            origin = request.headers.get("origin", f"http://{host}").partition("://")[2]
            if origin not in (host, self._public) or request.headers.get("sec-fetch-site", "none") not in _OWN_SITE:
                return JSONResponse({"error": "Actions cannot be sent from another site."}, 403)
            if re.fullmatch("/api/fleets/[^/]+/predict", request.scope["path"]):  # It changes nothing.
                return None
            # No form can send this type, and no other site's script can without a permission that is never given.
            if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
                return JSONResponse({"error": "Send actions as application/json."}, 415)
            if not is_person(request.state.who or ""):
                refusal = "An action needs a person's name, for the history. Sign in again with your own."
                return JSONResponse({"error": refusal}, 401, _CHALLENGE)
        return None

    def _is_ours(self, header: str) -> bool:
        """Refuse a name that somebody else could point at this machine."""
        try:
            host = urlsplit(f"//{header}").hostname or ""
        except ValueError:
            return False
        if is_loopback(host):
            return True
        return bool(self._password and host and (host in self._names or "." not in host or ip_address_of(host)))

    def _who(self, request: Request) -> str | None:
        if not self._password:
            return local_user()
        scheme, _, coded = request.headers.get("authorization", "").partition(" ")
        with suppress(ValueError):
            name, _, given = base64.b64decode(coded).partition(b":")
            if scheme.lower() == "basic" and hmac.compare_digest(given, self._password.encode()):
                return name.decode()[:80].strip()
        return None
