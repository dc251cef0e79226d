// What all charts share: the page's colours, and panels stacked one above another.

export function colour(name) {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(--${name})`;
  const found = getComputedStyle(probe).color;
  probe.remove();
  return found;
}

export const faint = (name, opacity) => colour(name).replace("rgb(", "rgba(").replace(")", `, ${opacity})`);

// Plotly reads tags in its labels, and users' text must stay text.
export const text = (value) => String(value).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

export const axis = (more = {}) => ({ gridcolor: colour("line"), linecolor: colour("line"), zeroline: false, ...more });

export const label = (words, more) => ({ text: text(words), showarrow: false, font: { size: 11 }, ...more });

export function rule(place, name, dash = "dot") {
  return { type: "line", layer: "below", line: { color: colour(name), width: 1, dash }, ...place };
}

// Plot an element now, and again when the colour scheme changes or a refresh changes its data.
// Plotting gives false if it failed, and is then tried again.
export function keepPlotted(selector, plot) {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const plotted = new WeakMap();
  async function follow() {
    const element = document.querySelector(selector);
    const state = JSON.stringify([dark.matches, { ...element?.dataset }]);
    if (!element || plotted.get(element) === state) return;
    plotted.set(element, state);
    if ((await plot(element)) === false) plotted.delete(element);
  }
  dark.addEventListener("change", follow);
  document.addEventListener("refreshed", follow);
  follow();
}

export function draw(element, traces, layout) {
  const common = {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: colour("quiet") },
    paper_bgcolor: "rgba(0, 0, 0, 0)",
    plot_bgcolor: "rgba(0, 0, 0, 0)",
    margin: { l: 56, r: 20, t: 36, b: 44 },
    showlegend: false,
    hovermode: "closest",
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
  };
  element.style.height = `${layout.height}px`;
  return Plotly.react(element, traces, { ...common, ...layout }, { displayModeBar: false, responsive: true });
}

// Each panel has a title, traces, and options for its y axis. One with options for x gets an axis of its own.
export function stack(element, panels, { height, gap, bottom = 44, ...layout }) {
  const whole = panels.length * (height + gap) - gap;
  const traces = panels.flatMap((panel, index) => {
    const [number, top] = [index ? index + 1 : "", 1 - (index * (height + gap)) / whole];
    layout[`yaxis${number}`] = axis({ domain: [Math.max(top - height / whole, 0), top], nticks: 5, ...panel.y });
    if (panel.x) layout[`xaxis${number}`] = axis({ anchor: `y${number}`, ...panel.x });
    const corner = { xref: "paper", yref: "paper", x: 0, y: top, xanchor: "left", yanchor: "bottom", yshift: panel.lift ?? 2 };
    layout.annotations.push(label(panel.title, { ...corner, bgcolor: colour("card"), font: { size: 12, weight: 700, color: colour("ink") } }));
    return panel.traces.map((trace) => ({ ...trace, xaxis: panel.x ? `x${number}` : "x", yaxis: `y${number}` }));
  });
  return draw(element, traces, { height: whole + 52 + bottom, margin: { l: 56, r: 20, t: 52, b: bottom }, ...layout });
}
