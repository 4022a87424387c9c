// The curves, as charts.py describes them, with the current frame marked.

const COLOURS = ["#0b63b6", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7a5195", "#5f6b76"];
const STYLES = {
  range: { mode: "lines", line: { color: "#f5b04199", width: 9 }, zorder: -1, hoverinfo: "skip" },
  fit: { mode: "lines", line: { color: "#1f2933", width: 1.2, dash: "dash" }, hoverinfo: "skip" },
  reference: { mode: "markers", marker: { symbol: "diamond", size: 7, color: "#009e73" } },
  problem: { mode: "markers", marker: { symbol: "x", size: 8, color: "#d55e00" } },
};
const clock = test.times ?? test.names.map((_, index) => index);
const cards = test.charts.map((versions) => ({
  versions, // by quantity; the first serves for those that have none
  title: element("h2"),
  result: element("p", { className: "result" }),
  plot: element("div", { className: "chart" }),
  notes: element("div", { className: "notes" }),
}));

const chartOf = ({ versions }) => versions[state.quantity] ?? Object.values(versions)[0];

// A curve with no style has a value for each frame.
function tracesOf({ curves, profile }) {
  const shown = profile ? curves.map((curve, at) => ({ ...curve, y: state.frame.lines[profile][at] })) : curves;
  return shown.map(({ name, x, y, style, frames }, at) => ({
    x: x ?? (frames ? frames.map((index) => clock[index]) : clock),
    y,
    name: plain(name),
    text: profile ? undefined : (frames ?? y.map((_, index) => index)).map((index) => `<br>frame ${index}`),
    hovertemplate: `%{x:.5~g}, %{y:.5~g}${profile ? "" : "%{text}"}<extra>%{fullData.name}</extra>`,
    customdata: frames,
    mode: "lines",
    line: { color: COLOURS[at % COLOURS.length], width: 1.8 },
    ...STYLES[style],
  }));
}

function drawChart(card) {
  const chart = chartOf(card);
  const axis = (text) => ({ title: { text: plain(text), standoff: 6 }, automargin: true, gridcolor: "#eceff1", zerolinecolor: "#c5ccd3", exponentformat: "none" });
  const layout = {
    font: FONT, margin: { l: 52, r: 10, t: 24, b: 40 }, hovermode: "closest", uirevision: chart.title,
    xaxis: { ...axis(chart.x ?? (test.times ? "time (s)" : "frame")), range: chart.xRange?.slice() },
    yaxis: { ...axis(chart.y), range: chart.range?.slice() },
    showlegend: true, legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", font: { size: 11 } },
  };
  const config = { ...plotConfig("toImage", "resetScale2d"), responsive: true, toImageButtonOptions: { scale: 3 } };
  return Plotly.react(card.plot, [...tracesOf(chart), markOf(chart)], layout, config);
}

function markOf({ curves, profile }) {
  const { index } = state.frame;
  const marked = profile ? [] : curves.filter(({ style }) => !style);
  return {
    x: marked.map(({ x }) => (x ?? clock)[index]),
    y: marked.map(({ y }) => y[index]),
    mode: "markers", meta: "now", showlegend: false, hoverinfo: "skip", cliponaxis: false,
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
    card.plot.on("plotly_click", ({ points: [{ customdata, pointIndex }] }) => {
      const gaps = test.shown.map((index) => Math.abs(index - (customdata ?? pointIndex)));
      goTo(gaps.indexOf(Math.min(...gaps)));
    });
  }
}
