// The curves, as charts.py describes them, with the current frame marked.

const COLOURS = ["#0b63b6", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#5f6b76"];
const STYLES = {
  range: { mode: "lines", line: { color: "#f5b04199", width: 9 }, zorder: -1, hoverinfo: "skip" },
  fit: { mode: "lines", line: { color: "#1f2933", width: 1.2, dash: "dash" }, hoverinfo: "skip" },
  reference: { mode: "markers", marker: { symbol: "diamond", size: 7, color: "#009e73" } },
  problem: { mode: "markers", marker: { symbol: "x", size: 8, color: "#d55e00" } },
};
const MAX_DOTS = 1000; // More would slow the player down.
const indices = test.names.map((_, index) => index);
const clock = test.times ?? indices;
const cards = test.charts.map((versions) => ({
  versions, // by quantity; the first serves for those that have none
  title: element("h2"),
  result: element("p", { className: "result" }),
  plot: element("div", { className: "chart" }),
  notes: element("div", { className: "notes" }),
}));

const chartOf = ({ versions }) => versions[state.quantity] ?? Object.values(versions)[0];

// A value between two gaps is no part of any line.
const hasLoneValue = (x, y) => {
  const known = (at) => (x[at] ?? null) !== null && (y[at] ?? null) !== null;
  return y.some((_, at) => known(at) && !known(at - 1) && !known(at + 1));
};

// But for a profile, a curve with no style has a value for each frame.
function tracesOf({ curves, profile, dots }) {
  return curves.map(({ name, x, y, style, frames }, at) => {
    x ??= frames?.map((index) => clock[index]) ?? clock;
    y ??= state.frame.lines[profile][at];
    const color = COLOURS[at % COLOURS.length];
    return {
      x, y, name: plain(name), customdata: frames ?? indices,
      hovertemplate: `%{x:.5~g}, %{y:.5~g}${profile ? "" : "<br>frame %{customdata}"}<extra>%{fullData.name}</extra>`,
      mode: (dots && y.length <= MAX_DOTS) || hasLoneValue(x, y) ? "lines+markers" : "lines",
      line: { color, width: 1.8, dash: at < COLOURS.length ? "solid" : "dot" }, marker: { color, size: 4 },
      ...STYLES[style],
    };
  });
}

// Set here, since Plotly's own range would move with the mark of the current frame.
function spanOf(traces, axis) {
  const values = traces.flatMap((trace) => trace[axis]).filter((value) => value !== null);
  const [low, high] = [Math.min, Math.max].map((end) => values.reduce((one, other) => end(one, other), values[0] ?? 0));
  const margin = 0.05 * (high - low) || 0.001;
  return [low - margin, high + margin];
}

function drawChart(card) {
  const chart = chartOf(card);
  const traces = tracesOf(chart);
  const axis = (text, range) => ({
    title: { text: plain(text), standoff: 6, font: { size: 12 } }, range: [...range], automargin: true,
    gridcolor: "#eceff1", zerolinecolor: "#c5ccd3", exponentformat: "none",
  });
  const layout = {
    font: FONT, margin: { l: 52, r: 26, t: 24, b: 40 }, hovermode: "closest", uirevision: chart.title, modebar: { orientation: "v" },
    xaxis: axis(chart.x ?? (test.times ? "time (s)" : "frame"), chart.xRange ?? spanOf(traces, "x")),
    yaxis: axis(chart.y, chart.range ?? spanOf(traces, "y")),
    showlegend: true, legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", font: { size: 11 } },
  };
  const config = { ...plotConfig("toImage", "resetScale2d"), responsive: true, toImageButtonOptions: { scale: 3 } };
  return Plotly.react(card.plot, [...traces, markOf(chart)], layout, config);
}

function markOf({ curves, profile }) {
  const { index } = state.frame;
  const marked = profile ? [] : curves.filter(({ style }) => !style);
  return {
    x: marked.map(({ x }) => (x ?? clock)[index]),
    y: marked.map(({ y }) => y[index]),
    mode: "markers", meta: "now", showlegend: false, hoverinfo: "skip",
    marker: { size: 9, color: "white", line: { color: "#1f2933", width: 2 } },
  };
}

function drawCharts() {
  for (const card of cards) {
    const { title, result, notes, curves } = chartOf(card);
    card.title.textContent = title;
    card.result.textContent = result ?? "";
    card.notes.replaceChildren(...notes.map((note) => element("p", {}, note)));
    card.plot.hidden = !curves.length;
  }
  return markCharts();
}

const markCharts = () => Promise.all(cards.filter(({ plot }) => !plot.hidden).map(drawChart));

async function startCharts() {
  byId("charts").append(...cards.map(({ title, result, plot, notes }) => element("section", { className: "card" }, title, result, plot, notes)));
  await drawCharts();
  for (const card of cards.filter((each) => !each.plot.hidden && !chartOf(each).profile)) {
    card.plot.on("plotly_click", ({ points: [{ customdata }] }) => {
      const gaps = test.shown.map((index) => Math.abs(index - customdata));
      goTo(gaps.indexOf(Math.min(...gaps)));
    });
  }
}
