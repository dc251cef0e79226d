// The charts of a kind of model: its headline figure by version, and predicted against true life.

import { axis, colour, draw, faint, keepPlotted, label, rule } from "./charts.js";

function plotProgress(holder) {
  const { figure, title, floor } = holder.dataset;
  const versions = JSON.parse(holder.dataset.versions).filter(({ metrics }) => typeof metrics[figure] === "number");
  const y = versions.map(({ metrics }) => metrics[figure]);
  const passed = versions.map(({ decision }) => !["rejected", "insufficient_evidence"].includes(decision));
  const reach = (end) => versions.map(({ metrics }, at) => Math.abs((metrics[end] ?? y[at]) - y[at]));
  const trace = {
    x: versions.map(({ version, created }) => `v${version}<br>${new Date(created).toLocaleDateString("en-GB", { day: "numeric", month: "short", timeZone: "UTC" })}`),
    y,
    text: versions.map(({ decision }) => decision.replaceAll("_", " ")),
    mode: "markers",
    marker: {
      size: 10,
      symbol: passed.map((each) => (each ? "circle" : "x-thin-open")),
      color: passed.map((each) => colour(each ? "accent" : "quiet")),
    },
    error_y: { visible: !!floor, array: reach("gmean_high"), arrayminus: reach("gmean_low"), color: colour("quiet"), thickness: 1 },
    hovertemplate: "%{y:.3f} · %{text}<extra></extra>",
    cliponaxis: false,
  };
  const corner = { xref: "paper", x: 0, xanchor: "left", yanchor: "bottom" };
  draw(holder.querySelector(".chart"), [trace], {
    height: 280,
    xaxis: axis({ type: "category", showgrid: false, fixedrange: true, nticks: 10, range: [-0.5, versions.length - 0.5] }),
    yaxis: axis({ fixedrange: true, rangemode: floor ? "normal" : "tozero", autorangeoptions: floor ? { include: floor - 0.03 } : {} }),
    shapes: floor ? [rule({ xref: "paper", x0: 0, x1: 1, y0: +floor, y1: +floor }, "watch", "dash")] : [],
    annotations: [
      label(`${floor ? "Ga (G-mean of faults), with interval" : title}; × was refused`, { ...corner, yref: "paper", y: 1, xshift: -46, yshift: 10 }),
      ...(floor ? [label("floor", { ...corner, y: +floor })] : []),
    ],
  });
}

function plotScatter(holder) {
  const points = JSON.parse(holder.dataset.points);
  const unit = holder.dataset.unit ? ` (${holder.dataset.unit})` : "";
  const end = Math.max(...points.true, ...points.predicted);
  const ranges = {
    x: points.true.flatMap((life) => [life, life, null]),
    y: points.low.flatMap((low, at) => [low, points.high[at], null]),
    mode: "lines",
    line: { color: faint("quiet", 0.15), width: 1.5 },
    hoverinfo: "skip",
  };
  const estimates = { x: points.true, y: points.predicted, mode: "markers", marker: { size: 5, color: faint("accent", 0.7) }, name: "" };
  draw(holder.querySelector(".chart"), [ranges, estimates], {
    height: 330,
    margin: { l: 56, r: 20, t: 16, b: 52 },
    xaxis: axis({ title: { text: `True${unit}`, standoff: 4 } }),
    yaxis: axis({ title: { text: `Predicted${unit}` } }),
    shapes: [rule({ x0: 0, y0: 0, x1: end, y1: end }, "ink", "dash")],
  });
}

keepPlotted("#progress", plotProgress);
keepPlotted("#scatter", plotScatter);
