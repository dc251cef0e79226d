"""What names say: the one spelling of a header or label, which files to skip, and times in paths."""

import fnmatch
import re
import unicodedata
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

if TYPE_CHECKING:
    from wearline.settings.reading import Reading

_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u2060\u00ad]")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_SHEET = re.compile("recordings|events|assets|fingerprints")
_SYSTEM_FILES = re.compile(
    r"(?:^|/)(?:[.~]|__macosx/|@eadir/|\$recycle\.bin/|_temporary/)"
    r"|(?:^|/)(?:thumbs\.db|desktop\.ini|_success|sha\d+sums|md5sums|(?:readme|licen[cs]e)(?:\.\w+)?)$"
    r"|\.(?:tmp|temp|part|partial|filepart|crdownload|download|uploading|swp|bak|lock|lnk|md|md5|sha256"
    r"|tdms_index)$|(?:[/~]|_\$folder\$)$"
)

_YEAR = r"(?:19[7-9]\d|20\d\d)"
_CLOCK = (
    r"(?P<hour>[01]\d|2[0-3])(?P<colon>[-_.:h]?)(?P<minute>[0-5]\d)"
    r"(?:(?:(?P=colon)|m)(?P<second>[0-5]\d)(?:[._,-]?(?P<fraction>\d{3}|\d{6}))?)?(?!\d)"
    r"(?:[ _]?(?P<half>[ap])m(?![a-z]))?"
    # After an underscore or dot, "-0100" is as likely a counter as an offset.
    r"(?P<zone>z(?![a-z])|[ _]?utc(?![-+]\d)|(?:\+|(?<=t\d{6})-|(?<=:\d\d)-)[01]\d:?[0-5]\d(?!\d))?"
)
_THEN_CLOCK = rf"(?:(?:[-_. t/]|__|_t|_-_| - | at )?{_CLOCK}|(?!\d))"
_YEAR_FIRST = re.compile(rf"(?<!\d)(?P<year>{_YEAR})(?P<mark>[-_./]?)(?P<a>[01]\d)(?P=mark)(?P<b>[0-3]\d){_THEN_CLOCK}")
_YEAR_LAST = re.compile(rf"(?<!\d)(?P<a>[0-3]\d)(?P<mark>[-_.])(?P<b>[0-3]\d)(?P=mark)(?P<year>{_YEAR}){_THEN_CLOCK}")
_CLOCK_ALONE = re.compile(rf"(?<![\da-z])(?=\d\d[-_.:h]?\d\d[-_.:m]?\d\d){_CLOCK}")
_PARTITION = re.compile(r"\b(?:year|month|day|hour|date|dt)=")
_UNIX = {"s": re.compile(r"(?<!\d)[12]\d{9}(?!\d)"), "ms": re.compile(r"(?<!\d)[12]\d{12}(?!\d)")}


@lru_cache(maxsize=2**14)
def canonical(text: str) -> str:
    """Give the one spelling of a header or label.

    It is in lower case and Unicode form NFKC, with one underscore between words. A whole number has no
    decimals, and keeps its leading zeros.

    Examples
    --------
    >>> canonical(" Inner  Race "), canonical("1.0"), canonical("007")
    ('inner_race', '1', '007')
    """
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold())
    words = "_".join(folded.replace("_", " ").split())
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(words)) else words


@lru_cache(maxsize=2**14)
def normalized_name(name: str) -> str:
    """Give an asset's or a file's name in Unicode form NFC with single blanks, so that look-alikes are equal."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", name)).split())


def natural_order(name: str) -> tuple[list[str], str]:
    """A sort key that puts `ch2` before `ch10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", name)], name


def base_name(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2]


def sheet_kind(name: str) -> str | None:
    """Give the kind of sheet that a file's name starts with, such as `events`, or None."""
    match = _SHEET.match(base_name(name).casefold())
    return match[0] if match else None


def is_left_out(key: str, settings: Reading) -> bool:
    """Tell whether a key, relative to the fleet's folder, is a system file, half uploaded or in `exclude`."""
    key = key.lower()
    if _SYSTEM_FILES.search(key):
        return True
    return bool(settings.exclude and _excluded(tuple(settings.exclude)).search(key))


@lru_cache(maxsize=64)
def _excluded(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """A pattern matches the end of a path, or a folder on it."""
    globs = [pattern.lower().strip("/") + tail for pattern in patterns for tail in ("", "/*")]
    return re.compile(f"(?:^|/)(?:{'|'.join(map(fnmatch.translate, globs))})")


def time_in_name(name: str, settings: Reading) -> float | None:
    """Give the time in a file's name or date folders, in seconds since 1970 UTC.

    It is None where there is no time, or more than one way to read it.

    Examples
    --------
    >>> from wearline.settings.reading import Reading
    >>> time_in_name("P1/2004.02.12.10.32.39", Reading())
    1076581959.0
    """
    return read_name_time(name, settings)[0]


def read_name_time(name: str, settings: Reading) -> tuple[float | None, str]:
    """Give the time in a file's name, or else None and, if the name seems to hold one, why it cannot be used."""
    path = name.replace("\\", "/").lower()
    if "=" in path:
        path = _PARTITION.sub("", path)
    base = base_name(path)
    if settings.epoch in _UNIX and len(stamps := _UNIX[settings.epoch].findall(base)) == 1:
        return float(stamps[0]) / (1000 if settings.epoch == "ms" else 1), ""
    dates = _dates_in(base)
    if in_folders := not dates:
        dates = _dates_in(path)
    times = set()
    for date in dates[-1:] if in_folders else dates:
        clock = date if date["hour"] else _CLOCK_ALONE.search(base, 0 if in_folders else date.end())
        times.add(_moment(date, clock, settings))
    if len(times) > 1:
        return None, "its name holds several times; give the right one in the recordings sheet"
    return times.pop() if times else (None, "")


def has_year_last(name: str) -> bool:
    """Tell whether a name has a date such as 28-02-2024, in a form whose order differs between countries."""
    return any(date.re is _YEAR_LAST and date["mark"] != "." for date in _dates_in(name.lower()))


def _dates_in(text: str) -> list[re.Match[str]]:
    return list(_YEAR_FIRST.finditer(text)) or list(_YEAR_LAST.finditer(text))


def _moment(date: re.Match[str], clock: re.Match[str] | None, settings: Reading) -> tuple[float | None, str]:
    month, day = int(date["a"]), int(date["b"])
    if date.re is _YEAR_LAST:
        order = settings.date_order or ("dmy" if month > 12 or date["mark"] == "." else None)
        if order == "dmy":
            month, day = day, month
        elif order != "mdy" and day <= 12 and day != month:
            return None, 'the date in its name may have the day or the month first; set `date_order` to "dmy" or "mdy"'
    parts = clock.groupdict("") if clock else {}
    hour, minute, second = (int(parts.get(part) or 0) for part in ("hour", "minute", "second"))
    if parts.get("half"):
        hour = hour % 12 + 12 * (parts["half"] == "p")
    zone = _offset(parts["zone"]) if parts.get("zone") else ZoneInfo(settings.timezone)
    try:
        moment = datetime(int(date["year"]), month, day, hour, minute, second, tzinfo=zone)
    except ValueError:
        return None, "the date in its name does not exist; check the name and `date_order`"
    first, again = moment.timestamp(), moment.replace(fold=1).timestamp()
    if first > again:
        return None, f"the time in its name does not exist in {settings.timezone}; check `timezone`"
    if first < again and settings.repeated_hour not in ("first", "second"):
        return None, 'the clocks passed the time in its name twice; set `repeated_hour` to "first" or "second"'
    return (again if settings.repeated_hour == "second" else first) + float(f"0.{parts.get('fraction', '')}"), ""


def _offset(text: str) -> tzinfo:
    if text[0] not in "+-":
        return UTC
    offset = timedelta(hours=int(text[1:3]), minutes=int(text[-2:]))
    return timezone(offset if text[0] == "+" else -offset)
