"""Settings that say how recordings become features. When one changes, features are rebuilt."""

from difflib import get_close_matches

from pydantic import Field, field_validator

from wearline.settings.section import Section


class Signal(Section):
    """The feature settings of a waveform fleet."""

    window: int = Field(2048, ge=64)
    """Samples in a window. Models train on windows, and a recording's verdict averages theirs."""
    wavelet: str = "db5"
    """The wavelet of the packet transform: any discrete one of PyWavelets."""
    level: int = Field(4, ge=1, le=8)
    """The depth of the packet transform, which gives 2^level bands."""
    denoise: bool = False
    """Remove noise by wavelet shrinkage before features are taken."""

    @field_validator("wavelet")
    @classmethod
    def _known_wavelet(cls, name: str) -> str:
        import pywt  # only for a fleet that names one: commands that merely read must start quickly

        known = pywt.wavelist(kind="discrete")
        if name not in known:
            (nearest,) = get_close_matches(name, known, n=1, cutoff=0)
            raise ValueError(f"{name!r} is no discrete wavelet; the nearest one is {nearest!r}")
        return name
