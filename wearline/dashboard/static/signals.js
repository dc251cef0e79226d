// The signals of one recording with their cursors, and the waterfall that leads up to it.

import { axis, colour, draw, faint, label, rule, stack, text } from "./charts.js";
import { choose, chosen, follow, show } from "./sections.js";

const SHORT = { shaft: "1×", outer_race: "BPFO", inner_race: "BPFI", ball: "2×BSF", cage: "FTF", vane_pass: "Vanes" };
const CURSOR_LINES = { harmonics: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10], sidebands: [-3, -2, -1, 0, 1, 2, 3] };

const inOrders = () => history.state?.axis === "orders";
const per = (views) => (inOrders() && views.shaft_hz) || 1;
const along = (views, name) => ({ x: views[name].x.map((hz) => hz / per(views)), y: views[name].y });

// The frequencies of the cursor: multiples of the chosen line, or lines beside it at the shaft's or the cage's rate.
function cursorLines(kind, hz, marks) {
  if (!hz) return [];
  if (kind === "harmonics") return CURSOR_LINES.harmonics.map((count) => count * hz);
  return marks[kind] ? CURSOR_LINES.sidebands.map((count) => hz + count * marks[kind]) : [hz];
}

function plotSignals(signals, chart, { channels, channel, unit, band_hz: band, marks_hz: marks, recording, healthy }) {
  const picker = signals.querySelector("[name=channel]");
  picker.replaceChildren(...channels.map((name) => new Option(name, name, false, name === channel)));
  picker.parentElement.hidden = channels.length < 2;
  chosen(signals, "axis");

  const pair = (view) =>
    [
      [recording, "This recording", colour("accent")],
      [healthy, "Healthy", faint("quiet", 0.55)],
    ]
      .filter(([views]) => views)
      .map(([views, name, color]) => ({
        ...(view === "waveform" ? views[view] : along(views, view)),
        name,
        line: { color, width: 1 },
        mode: "lines",
        legendgroup: name,
        showlegend: view === "waveform",
        meta: per(views),
      }));
  const [of, scale] = [unit ? ` (${unit})` : "", per(recording)];
  const frequencies = (view) => ({ ticksuffix: inOrders() && marks.shaft ? "×" : " Hz", range: [0, recording[view].x.at(-1) / scale] });
  const peak = Math.log10(Math.max(...recording.spectrum.y, ...(healthy?.spectrum.y ?? []), 1e-9));
  const demodulated = band ? ` of ${band.map((hz) => hz.toLocaleString("en")).join(" to ")} Hz` : "";
  const spectra = [
    ["velocity", "Velocity spectrum (mm/s RMS)", { rangemode: "tozero" }],
    ["spectrum", `Spectrum${of}`, { type: "log", dtick: 1, range: [peak - 3.2, peak + 0.2], exponentformat: "none" }],
    ["envelope", `Envelope spectrum${demodulated}${of}`, { rangemode: "tozero" }],
  ].filter(([view]) => recording[view]);
  const panels = [
    { title: `Waveform${of}`, traces: pair("waveform"), x: { ticksuffix: " s" } },
    ...spectra.map(([view, title, y]) => ({ title, traces: pair(view), x: frequencies(view), y, lift: 16 })),
  ];

  const [shapes, annotations, narrow] = [[], [], chart.clientWidth < 600];
  const mark = (view, hz, words, name, dash = words ? "dash" : "dot") => {
    const [panel, top] = [spectra.findIndex(([each]) => each === view) + 2, recording[view].x.at(-1) / scale];
    const [place, x] = [{ xref: `x${panel}`, yref: `y${panel} domain` }, hz / scale];
    if (x <= 0 || x > top) return;
    shapes.push(rule({ ...place, x0: x, x1: x, y0: 0, y1: 1 }, name, dash));
    const crowded = annotations.some((other) => other.xref === place.xref && Math.abs(other.x - x) < (top * 40) / chart.clientWidth);
    if (words) annotations.push(label(words, { ...place, x, y: 1, yanchor: crowded ? "top" : "bottom", bgcolor: colour("card") }));
  };
  const [tones] = spectra[0];
  for (const [name, hz] of Object.entries(marks)) {
    if (name === "shaft") [1, 2, 3].forEach((order) => mark(tones, order * hz, order === 1 && SHORT.shaft, "quiet"));
    if (name === "vane_pass") mark(tones, hz, SHORT[name], "watch");
    else if (name.startsWith("gear_mesh")) mark("spectrum", hz, "Mesh", "watch");
    else if (!narrow || !["ball", "cage"].includes(name)) mark("envelope", hz, SHORT[name], name === "shaft" ? "quiet" : "watch");
    if (name.endsWith("race") && !narrow) [2, 3].forEach((order) => mark("envelope", order * hz, `${order}×${SHORT[name]}`, "watch"));
  }
  const cursorHz = history.state?.cursorHz;
  for (const hz of cursorLines(chosen(signals, "cursor"), cursorHz, marks)) spectra.forEach(([view]) => mark(view, hz, "", "alarm", "solid"));

  const about = ({ file, speed_rpm: speed }) => file + (speed ? ` at ${Math.round(speed).toLocaleString("en")} rpm` : "");
  const order = marks.shaft ? `, or ${(cursorHz / marks.shaft).toFixed(3)}×` : "";
  signals.querySelector(".foot").textContent = [
    cursorHz ? `The cursor is at ${cursorHz.toFixed(1)} Hz${order}.` : "Choose a line of a spectrum to put the cursor on it.",
    `${about(recording)}${healthy ? `, against ${about(healthy)}.` : ". The inbox has no healthy recording of this machine to compare."}`,
    marks.cage
      ? "1× is the shaft; BPFO and BPFI are the outer and inner race, BSF the ball and FTF the cage."
      : marks.shaft
        ? "Bearing frequencies need the bearing in the assets sheet."
        : "No frequency is marked, as the shaft's speed is zero or unknown.",
  ].join(" ");
  const legend = { orientation: "h", x: 1, xanchor: "right", y: narrow ? 1.03 : 1, yanchor: "bottom", yref: "paper" };
  const layout = { height: 140, gap: 72, shapes, annotations, showlegend: true, legend, uirevision: `${channel} ${scale}` };
  return stack(chart, panels, layout).then(() => {
    chart.removeAllListeners("plotly_click");
    chart.on("plotly_click", ({ points: [point] }) => {
      if (point.data.xaxis === "x") return; // The waveform has no frequencies.
      choose({ cursorHz: point.x * point.data.meta });
      signals.plotAgain();
    });
  });
}

// Each spectrum stands on a line of its own, the newest at the top, and all have one scale.
function plotWaterfall(waterfall, chart, { dated, spectra, speed_varies: speedVaries, marks_hz: marks }) {
  if (spectra.length < 2) throw new Error("A waterfall needs two recordings that are still in the inbox.");
  const view = chosen(waterfall, "waterfall") === "envelope" ? "envelope" : spectra[0].velocity ? "velocity" : "spectrum";
  const step = Math.max(...spectra.flatMap((views) => views[view].y)) / 4 || 1;
  const when = ({ time, file }) => (time === null ? file.split("/").at(-1) : dated ? new Date(time * 1000).toISOString().slice(0, 16).replace("T", " ") : time);
  // In Hz, a changing speed would move every line from one recording to the next.
  const useOrders = (speedVaries || inOrders()) && spectra.every((views) => views.shaft_hz);
  const getScale = (views) => (useOrders ? views.shaft_hz : 1);
  const markedNames = view === "envelope" ? ["outer_race", "inner_race", "ball", "cage"] : ["shaft", "vane_pass"];
  const marked = markedNames.filter((name) => marks[name]).map((name) => ({ name, x: marks[name] / getScale(spectra.at(-1)) }));
  const traces = spectra.map((views, at) => ({
    x: views[view].x.map((hz) => hz / getScale(views)),
    y: views[view].y.map((value) => at + value / step),
    customdata: views[view].y,
    mode: "lines",
    line: { color: at === spectra.length - 1 ? colour("accent") : faint("accent", 0.55), width: 1 },
    hovertemplate: `%{customdata:.3~g} at %{x:.4~g}<br>${text(when(views))}<extra></extra>`,
  }));
  const named = [...spectra.keys()].filter((at) => (spectra.length - 1 - at) % 3 === 0);
  return draw(chart, traces, {
    height: 420,
    margin: { l: 20, r: 20, t: 36, b: 36 },
    shapes: marked.map(({ x }) => rule({ x0: x, x1: x, yref: "paper", y0: 0, y1: 1 }, "watch", "dash")),
    annotations: marked.map(({ name, x }) => label(SHORT[name], { x, yref: "paper", y: 1, yanchor: "bottom", yshift: name === "ball" ? 14 : 0 })),
    xaxis: axis({ ticksuffix: useOrders ? "×" : " Hz" }),
    yaxis: axis({ tickvals: named, ticktext: named.map((at) => text(when(spectra[at]))), automargin: true, showgrid: false }),
  });
}

const query = (section) => ({ reading: section.dataset.reading, channel: history.state?.channel ?? "" });
follow("#signals", (section) => show(section, query(section), plotSignals), { asked: ["channel"], drawn: ["axis", "cursor"] });
follow("#waterfall", (section) => show(section, query(section), plotWaterfall), { asked: ["channel"], drawn: ["axis", "waterfall"] });
