"""`wearline diagnose`."""

import re
import tomllib
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from wearline.cli.options import AsJson, Files, SampleRate, Speed
from wearline.cli.output import print_json, say
from wearline.errors import BadFileError, UsageError

if TYPE_CHECKING:
    from wearline.diagnosis import Diagnosis, Zones
    from wearline.settings.reading import WaveformReading

_USUAL_RATE_HZ = 10_000
"""Helps the reader to choose the unit of a column of times that states none. The result then says so."""
_OWN_OPTIONS = {"channels": "--channel", "unit": "--unit", "sensitivity": "--sensitivity"}


def diagnose(
    files: Files,
    sample_rate_hz: SampleRate = None,
    speed_rpm: Speed = None,
    unit: Annotated[str | None, typer.Option(help="Such as g, m/s2 or mm/s, if they do not state it.")] = None,
    sensitivity: Annotated[str | None, typer.Option(help="For volts or counts, such as '100 mV/g'.")] = None,
    bearing: Annotated[
        str | None,
        typer.Option(
            help="A designation (6205); the elements, their diameter, the pitch diameter and perhaps the angle "
            "(9,7.94,39.04); or orders (outer=3.585,inner=5.415,ball=4.714,cage=0.398)."
        ),
    ] = None,
    channel: Annotated[list[str] | None, typer.Option(help="A column, variable or pattern. By default, all.")] = None,
    vanes: Annotated[int | None, typer.Option(min=2, help="The number of vanes or blades on the shaft.")] = None,
    gear_teeth: Annotated[list[int] | None, typer.Option(min=4, help="The teeth of a gear on the shaft.")] = None,
    pulses_per_turn: Annotated[int | None, typer.Option(min=1, help="Of a channel named tach or keyphasor.")] = None,
    machine_class: Annotated[str | None, typer.Option(help="For the severity zone, such as group_2_rigid.")] = None,
    setting: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="How to read the files, such as encoding=cp1252.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Name the faults that recordings show, by physics. It needs no workspace and no model."""
    from pydantic import ValidationError

    from wearline.diagnosis import Bearing, Zones
    from wearline.settings.file import explain
    from wearline.settings.reading import WaveformReading
    from wearline.settings.units import Sensitivity, unit_name

    known = get_args(get_args(WaveformReading.model_fields["unit"].annotation)[0])
    if unit is not None and unit_name(unit) not in known:
        raise UsageError(f"--unit is {unit!r}. Give one of {', '.join(known)}.")
    try:
        zones = None if machine_class is None else Zones.of(machine_class)
        machine: dict[str, Any] = {"bearing": None if bearing is None else Bearing.parse(bearing)}
        given: dict[str, Any] = {"unit": unit and unit_name(unit), "channels": _channels(channel or [])}
        if sensitivity and Sensitivity.parse(sensitivity):
            given |= {"unit": given["unit"] or "g", "sensitivity": sensitivity}
        given |= dict(map(_setting, setting or ()))
        reading = WaveformReading.model_validate({"sample_rate_hz": sample_rate_hz or _USUAL_RATE_HZ, **given})
    except ValidationError as error:
        raise UsageError(f"--setting is wrong: {explain(error.errors()[0])}.") from None
    except ValueError as error:
        raise UsageError(f"Nothing was diagnosed, since {error}.") from None
    machine |= {"vanes": vanes, "gear_teeth": gear_teeth or (), "pulses_per_turn": pulses_per_turn}
    machine |= {"warning_mm_s": zones.c_mm_s} if zones else {}

    results, failed = [], False
    for path in files:
        try:
            results.append(_as_json(path, _diagnose(path, reading, sample_rate_hz, speed_rpm, machine), zones))
        except BadFileError as error:
            failed = True
            say(f"Error: {error}", error=True)
            if named := [word for word in re.findall(r"`(\w+)`", error.cause) if word in WaveformReading.model_fields]:
                options = (_OWN_OPTIONS.get(name, f"--setting {name}=VALUE") for name in dict.fromkeys(named))
                say(f"This command reads no wearline.toml, so use {' or '.join(options)}.", error=True)
            continue
        if not as_json:
            _print(results[-1])
    if as_json:
        print_json(results)
    raise typer.Exit(failed)


def _channels(patterns: list[str]) -> dict[str, str]:
    """Name each channel by its pattern, without the wildcards if it is then still the only one."""
    names = [pattern.strip("*?_. ") for pattern in patterns]
    return dict(zip(names if all(names) and len(set(names)) == len(names) else patterns, patterns, strict=True))


def _setting(text: str) -> tuple[str, object]:
    """Read NAME=VALUE, where the value is as in `wearline.toml`, and text needs no quotes."""
    name, _, value = (part.strip() for part in text.partition("="))
    return name, tomllib.loads(f"value = {value}")["value"] if value.startswith(("[", "{", '"')) else value


def _diagnose(
    path: Path, reading: WaveformReading, rate_hz: float | None, speed_rpm: float | None, machine: dict[str, Any]
) -> Diagnosis:
    from wearline import diagnosis, features, readers
    from wearline.settings.units import is_acceleration

    data = readers.read_file(path)
    waveform = readers.read_waveform(data, str(path), reading, rate_hz).without_tachometer()
    if waveform.states_motion and not reading.unit:
        reading = reading.model_copy(update={"unit": "g"})
        if not all(map(is_acceleration, waveform.stated_units)):
            waveform = readers.read_waveform(data, str(path), reading, rate_hz).without_tachometer()
    is_inferred = waveform.time_unit_is_inferred and not (rate_hz or reading.time_unit)
    if not (rate_hz := rate_hz or waveform.sample_rate_hz):
        raise BadFileError(str(path), "does not state its sample rate; give it with --sample-rate-hz")
    faults = dict(zip(waveform.channels, features.sensor_faults(waveform.signals), strict=True))
    live = [fault != "flat" for fault in faults.values()]
    if not any(live):
        raise BadFileError(str(path), "is flat on every channel; check the sensor and its cable")
    try:
        found = diagnosis.diagnose(
            waveform.signals[live],
            rate_hz,
            speed_rpm=waveform.speed_rpm if speed_rpm is None else speed_rpm,
            unit=reading.acceleration_unit,
            channels=[name for name, fault in faults.items() if fault != "flat"],
            tachometer=waveform.tachometer,
            **machine,
        )
    except ValueError as error:
        raise BadFileError(str(path), f"cannot be diagnosed: {error}") from None
    notes = [f"Channel {name} is {fault}, so check its sensor." for name, fault in faults.items() if fault]
    if waveform.sample_rate_hz and abs(waveform.sample_rate_hz / rate_hz - 1) > 1e-3:
        notes.append(f"The file states {waveform.sample_rate_hz:g} Hz, and --sample-rate-hz was used in its place.")
    if is_inferred:
        notes.append(
            f"Its times state no unit, and were taken to mean {rate_hz:g} Hz. "
            "If that is wrong, give --sample-rate-hz, or a unit as in --setting time_unit=ms."
        )
    return replace(found, notes=[*notes, *found.notes])


def _as_json(path: Path, found: Diagnosis, zones: Zones | None) -> dict[str, Any]:
    speed, velocity = found.speed, found.velocity_mm_s
    return {
        "file": str(path),
        "speed_rpm": speed and round(speed.rpm, 1),
        "speed_source": speed and speed.source,
        "speed_range_rpm": speed and speed.range_rpm and [round(rpm, 1) for rpm in speed.range_rpm],
        "velocity_mm_s": velocity,
        "zone": zones.zone(velocity) if zones and velocity is not None else None,
        "severity": zones.describe(velocity) if zones and velocity is not None else None,
        "findings": [asdict(finding) for finding in found.findings],
        "notes": found.notes,
    }


def _print(result: dict[str, Any]) -> None:
    names = [finding["fault"].replace("_", " ") for finding in result["findings"]]
    say(f"{result['file']}: {', '.join(names) or 'nothing found'}", colour="red" if names else None)
    if rpm := result["speed_rpm"]:
        source = {"tachometer": "by the tachometer", "refined": "by the shaft's harmonics", "stated": "as stated"}
        varying = result["speed_range_rpm"] and ", varying from {:,.0f} to {:,.0f}".format(*result["speed_range_rpm"])
        say(f"  Speed: {rpm:,.0f} rpm, {source.get(result['speed_source'], 'estimated')}{varying or ''}.")
    if result["velocity_mm_s"] is not None:
        say(
            f"  Velocity: {result['velocity_mm_s']:.2f} mm/s{', ' if result['zone'] else ''}{result['severity'] or ''}."
        )
    for name, finding in zip(names, result["findings"], strict=True):
        say(f"  {name.capitalize()}, on channel {finding['channel']}, with {finding['confidence']} confidence.")
        say(f"    {finding['evidence']}")
        say(f"    Next: {finding['next_check']}")
    for note in result["notes"]:
        say(f"  {note}", colour="yellow")
