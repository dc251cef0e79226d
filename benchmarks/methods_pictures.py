"""The pictures of docs/methods.md."""

from contextlib import contextmanager

import numpy as np
from matplotlib.figure import Figure

from benchmarks.report import DOCS
from wearline.estimators import CloudSampler
from wearline.estimators.sampling import Cloud

BLUE, ORANGE, GREY = "#1f6fb2", "#d95f02", "#8c8c8c"


@contextmanager
def panels(name, rows, columns, **options):
    figure = Figure(figsize=(10, 1.6 + 1.7 * rows), layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    yield axes
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    (DOCS / "images").mkdir(exist_ok=True)
    figure.savefig(DOCS / "images" / f"methods-{name}.png", dpi=100)


def cloud(feature, healthy, fault):
    """Draw one feature's cloud, and both forms' drops for frames of two others."""
    X, y = np.vstack([healthy, fault]), [0] * len(healthy) + [1] * len(fault)
    with panels("cloud", 1, 3) as (first, *others):
        drops = Cloud.from_rows(feature.to_numpy()[:, None]).drops(1000, np.random.default_rng(0))
        first.scatter(*drops, s=4, color=BLUE)
        first.set(title="1,000 drops of one feature", xlabel=feature.name, ylabel="certainty")
        others[1].sharex(others[0])
        others[1].sharey(others[0])
        for panel, form in zip(others, ("paper", "clustered"), strict=True):
            sampler = CloudSampler(sampling_strategy={1: 400}, form=form, random_state=0)
            panel.scatter(*sampler.fit_resample(X, y)[0][len(X) :].T, s=6, color=BLUE, alpha=0.5, label="drawn")
            panel.scatter(*fault.to_numpy().T, s=18, color=ORANGE, marker="x", label="measured")
            panel.set(title=f'form="{form}"', xlabel=fault.columns[0], ylabel=fault.columns[1])
        others[1].legend(frameon=False)


def control_charts(statistics, theoretical, calibrated, onset):
    with panels("monitor", 2, 1, sharex=True) as axes:
        for column, (panel, name) in enumerate(zip(axes, ("T²", "SPE"), strict=True)):
            panel.semilogy(statistics[:, column], color=BLUE, linewidth=0.7)
            panel.axhline(theoretical[column], color=GREY, linestyle="--", label="theoretical limit")
            panel.axhline(calibrated[column], color=ORANGE, label="calibrated limit")
            panel.axvline(onset, color="black", linestyle=":", label="the fault begins")
            panel.set_ylabel(name)
        axes[0].legend(frameon=False, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1))
        axes[1].set_xlabel("row")


def trend(bearing, failure_level):
    with panels("trend", 2, 1, sharex=True) as (top, bottom):
        top.plot(bearing["minutes"], bearing["rms"], color=GREY, linewidth=0.8, label="measured")
        top.plot(bearing["minutes"], bearing["level"], color=BLUE, label="the curve fitted up to then")
        top.axhline(failure_level, color=ORANGE, label="failure level, from the other bearings")
        top.set_ylabel("RMS, g")
        bottom.plot(bearing["minutes"], bearing["left"], color="black", linewidth=1, label="true")
        bottom.plot(bearing["minutes"], bearing["estimate"], color=BLUE, label="estimate")
        bottom.fill_between(bearing["minutes"], bearing["low"], bearing["high"], alpha=0.2, label="90% range")
        bottom.set(xlabel="age, minutes", ylabel="minutes left", ylim=(0, 1.5 * bearing["left"].max()))
        for panel in top, bottom:
            panel.legend(frameon=False, loc="upper left")
