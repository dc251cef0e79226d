// The trends of one asset.

import { axis, colour, faint, label, rule, stack, text } from "./charts.js";
import { chosen, follow, show } from "./sections.js";
import "./signals.js";

const SECONDS_A_DAY = 86400;
const DEFECTS = { outer_race: "accent", inner_race: "alarm", ball: "healthy", cage: "sensor" };

// The keyboard's way to a reading, newest first.
function fillReadingPicker(trends, { clock, columns, misdated }) {
  const form = trends.querySelector("form");
  const formatTime = (time) => (clock === "dates" ? new Date(time * 1000).toISOString().slice(0, 19).replace("T", " ") : time);
  const options = columns.reading.map((id, index) => {
    const label = (columns.label[index] ?? columns.condition[index]).replaceAll("_", " ");
    return new Option(`${formatTime(columns.x[index])} · ${label}`, id, false, id === trends.dataset.reading);
  });
  form.elements.reading.replaceChildren(...options.reverse());
  form.querySelector("small").textContent = misdated ? `Readings with an implausible date, not plotted: ${misdated}` : "";
  form.hidden = false;
}

async function plotTrends(trends, chart, answer) {
  const { clock, columns, events, signals } = answer;
  fillReadingPicker(trends, answer);
  const place = (time) => (clock === "dates" ? new Date(time * 1000).toISOString() : time);
  const x = columns.x.map(place);
  const [bad, good] = [colour("alarm"), colour("accent")];
  const has = (name) => columns[name].some((value) => value !== null);
  const hover = columns.label.map((name, at) => text(name ?? columns.condition[at]) + (columns.hindsight[at] ? ", in hindsight" : ""));
  const line = (y) => ({
    x,
    y,
    mode: "lines+markers",
    line: { color: good, width: 1.4 },
    marker: {
      size: columns.flagged.map((flagged) => (flagged ? 7 : 3)),
      symbol: columns.flagged.map((flagged, at) => (flagged ? "diamond" : "circle") + (columns.hindsight[at] ? "-open" : "")),
      color: columns.flagged.map((flagged) => (flagged ? bad : good)),
      line: { width: columns.hindsight.map(Number) },
      opacity: 1,
    },
    text: hover,
    hovertemplate: "%{y:.4~g} · %{text}<br>%{x}<extra></extra>",
  });
  const edge = (name, more) => ({ x, y: columns[name], mode: "lines", line: { width: 0 }, hoverinfo: "skip", connectgaps: true, ...more });
  const limit = (value, name) => ({
    x: [x[0], x.at(-1)],
    y: [value, value],
    mode: "lines",
    line: { color: colour(name), width: 1, dash: "dash" },
    hoverinfo: "skip",
  });
  const range = [edge("rul_low"), edge("rul_high", { fill: "tonexty", fillcolor: faint("accent", 0.13) })];
  const levels = [["warning", "watch"], ["limit", "alarm"]].filter(([name]) => trends.dataset[name]).map(([name, tone]) => limit(+trends.dataset[name], tone));
  const picker = trends.querySelector("[name=feature]");
  const getTitle = (signal) => [...picker.options].find(({ value }) => value === signal)?.textContent ?? signal;
  const panels = [
    ["anomaly_score", "Anomaly score, with its limit", [limit(1, "watch")], { type: "log", dtick: 1 }],
    ["rul", `Remaining life${clock === "dates" ? " (days)" : ""}, with its range`, range, { rangemode: "tozero" }],
    ["velocity_mm_s", "Velocity, RMS (mm/s)", levels, { rangemode: "tozero" }],
    ["fault_probability", "Probability of a fault", [], { range: [-0.08, 1.08], tickformat: ".0%", dtick: 0.5 }],
    ...(picker.value in signals ? [] : [["feature", getTitle(picker.value), [], {}]]),
  ]
    .filter(([name]) => has(name))
    .map(([name, title, behind, y]) => ({ title, traces: [...behind, line(columns[name])], y: { fixedrange: true, ...y } }));
  for (const [signal, { measured, expected }] of Object.entries(signals)) {
    const baseline = { x, y: expected, mode: "lines", line: { color: colour("quiet"), width: 1.4 }, hovertemplate: "expected %{y:.4~g}<br>%{x}<extra></extra>" };
    panels.push({ title: `${getTitle(signal)}, with its expected value in grey`, traces: [line(measured), baseline], y: { fixedrange: true } });
  }
  if (has("outer_race_family")) {
    const traces = Object.entries(DEFECTS).map(([fault, tone]) => {
      const name = fault.replace("_", " ");
      return { x, y: columns[`${fault}_family`], mode: "lines", line: { color: colour(tone), width: 1.4 }, name, showlegend: true, hovertemplate: `%{y:.1f} · ${name}<br>%{x}<extra></extra>` };
    });
    panels.push({ title: "How clearly each bearing defect shows", traces, y: { fixedrange: true, rangemode: "tozero" } });
  }
  for (const trace of panels.flatMap(({ traces }) => traces)) trace.showlegend ??= false;
  if (!panels.length) throw new Error("There is nothing to plot yet.");
  panels[0].lift = 16;

  const whole = { xref: "x", yref: "paper", y0: 0, y1: 1 };
  const shapes = events.map(({ time }) => rule({ ...whole, x0: place(time), x1: place(time) }, "quiet"));
  for (const each of JSON.parse(trends.dataset.cases).filter(({ start }) => start !== null)) {
    const stretch = { x0: place(each.start), x1: place(each.end ?? columns.x.at(-1)) };
    shapes.push({ ...whole, ...stretch, type: "rect", layer: "below", line: { width: 0 }, fillcolor: faint(each.level, 0.1) });
  }
  // Events that would overprint share one label.
  const [groups, room] = [[], ((columns.x.at(-1) - columns.x[0]) * 130) / chart.clientWidth];
  for (const { time, event, label: fault } of events) {
    const name = (fault ?? event).replaceAll("_", " ");
    if (groups.length && time - groups.at(-1).time < room) groups.at(-1).names.add(name);
    else groups.push({ time, names: new Set([name]) });
  }
  const annotations = groups.map(({ time, names }) =>
    label([...names].slice(0, 3).join(", "), { x: place(time), yref: "paper", y: 1, yanchor: "bottom" }),
  );
  const title = { dates: "", numbers: "Time", order: "Reading, in order of arrival" }[clock];
  const xaxis = axis({ anchor: panels.length > 1 ? `y${panels.length}` : "y", title: { text: title }, showgrid: false });
  const spare = (columns.x.at(-1) - columns.x[0]) / 70;
  if (spare) xaxis.range = [place(columns.x[0] - spare), place(columns.x.at(-1) + spare)];
  const legend = { orientation: "h", x: 1, xanchor: "right", y: 0, yanchor: "bottom", yref: "container" };
  const uirevision = `${history.state?.period} ${history.state?.feature}`;
  // The legend needs rows of its own under the dates: two on a phone.
  const legendHeight = has("outer_race_family") ? (chart.clientWidth < 600 ? 56 : 24) : 0;
  await stack(chart, panels, { height: 104, gap: 36, bottom: 44 + legendHeight, xaxis, shapes, annotations, showlegend: true, legend, uirevision });
  chart.removeAllListeners("plotly_click");
  chart.on("plotly_click", ({ points: [point] }) => {
    location.search = new URLSearchParams({ name: trends.dataset.name, reading: columns.reading[point.pointIndex] });
  });
}

function showTrends(trends) {
  const [days, feature, { time, point }] = [chosen(trends, "period"), chosen(trends, "feature"), trends.dataset];
  return show(trends, { ...(days && { since: time - days * SECONDS_A_DAY }), ...(feature && { feature }), point }, plotTrends);
}

follow("#trends", showTrends, { asked: ["period", "feature"] });
