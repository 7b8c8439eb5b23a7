"use strict";
// Charts are drawn at their width on screen, so that their text stays legible on a phone.
const HEIGHT = 210, TOP = 28, RIGHT = 18, BOTTOM = 36, LEFT = 38;
// A buoy's line breaks at a longer silence than this.
const GAP_HOURS = 3;

function add(parent, name, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

const points = ([leads, values]) => values.map((value, at) => [leads ? leads[at] : at + 1, value]);
const compass = (degrees) => ((degrees % 360) + 360) % 360;

// Moves each direction by whole turns to lie within half a turn of the observations' mean.
function unwrapper(directions) {
  const sum = (part) => directions.reduce((total, degrees) => total + part((degrees * Math.PI) / 180), 0);
  const middle = (Math.atan2(sum(Math.sin), sum(Math.cos)) * 180) / Math.PI;
  return (degrees) => degrees - 360 * Math.round((degrees - middle) / 360);
}

function ticks(low, high, steps) {
  const wanted = (high - low || 1) / 5;
  const decade = 10 ** Math.floor(Math.log10(wanted));
  const step = [...steps, ...[1, 2, 5, 10].map((multiple) => multiple * decade)].find((size) => size >= wanted);
  const first = Math.floor(low / step);
  const count = Math.max(1, Math.ceil(high / step) - first) + 1;
  return Array.from({ length: count }, (_, at) => (first + at) * step);
}

// The clock at a run's spot some hours after its issue time, as a date whose UTC fields show it.
function localClock(run, lead = 0) {
  const instant = new Date(Date.parse(run.time) + lead * 3600e3);
  // Swedish writes a date and time as ISO 8601 does.
  return new Date(`${instant.toLocaleString("sv-SE", { timeZone: run.zone }).replace(" ", "T")}Z`);
}

function inLocalTime(run) {
  const format = new Intl.DateTimeFormat("en-US", { timeZone: run.zone, timeZoneName: "short" });
  const zone = format.formatToParts(new Date(run.time)).find((part) => part.type === "timeZoneName");
  return `${localClock(run).toISOString().slice(0, 16).replace("T", " ")} ${zone.value}`;
}

// Each day's lead and label: the spot's midnights if a run was `issued`, or else whole days of lead.
function days(horizon, issued) {
  const leads = Array.from({ length: horizon + 1 }, (_, lead) => lead);
  if (!issued) return leads.filter((lead) => lead % 24 === 0).map((lead) => [lead, lead]);
  const midnights = leads.filter((lead) => localClock(issued, lead).getUTCHours() === 0);
  return midnights.map((lead) => [lead, localClock(issued, lead).toUTCString().slice(5, 11).replace(/^0/, "")]);
}

// Draws axes that hold `values`, and returns the drawing with its two scales.
function axes(chart, horizon, values, { isDirection, isWhole, issued, isSquare }) {
  const width = chart.clientWidth;
  const low = isDirection && values.length ? Math.min(...values) : 0;
  const marks = ticks(low, Math.max(low, ...values), isDirection ? [10, 30, 45, 90] : isWhole ? [1] : []);
  const [start, end] = isSquare ? [marks[0], marks.at(-1)] : [0, horizon];
  const height = isSquare ? Math.min(width, 320) + TOP + BOTTOM - LEFT - RIGHT : HEIGHT;
  const x = (along) => LEFT + (((isSquare ? Math.min(width, 320) : width) - LEFT - RIGHT) * (along - start)) / (end - start);
  const y = (value) =>
    height - BOTTOM - ((height - TOP - BOTTOM) * (value - marks[0])) / (marks.at(-1) - marks[0]);
  const shown = (mark) => (isDirection ? compass(mark) : mark < 1e4 ? Number(mark.toPrecision(6)) : mark.toExponential());
  chart.replaceChildren();
  const svg = add(chart, "svg", { width, height, role: "img", "aria-label": chart.dataset.label });
  add(svg, "text", { class: "label", x: 0, y: 14 }, chart.dataset.label);
  for (const mark of marks) {
    add(svg, "line", { class: "grid", x1: x(start), x2: x(end), y1: y(mark), y2: y(mark) });
    add(svg, "text", { class: "tick", x: LEFT - 6, y: y(mark) + 4, "text-anchor": "end" }, shown(mark));
  }
  const floor = height - BOTTOM;
  for (const [along, text] of isSquare ? marks.map((mark) => [mark, shown(mark)]) : days(horizon, issued)) {
    add(svg, "line", { class: "grid", x1: x(along), x2: x(along), y1: floor, y2: floor + 4 });
    add(svg, "text", { class: "along", x: x(along), y: floor + 16, "text-anchor": "middle" }, text);
  }
  const title = isSquare ? "observed →, forecast ↑" : issued ? "local time" : "lead (h)";
  add(svg, "text", { x: x((start + end) / 2), y: height - 4, "text-anchor": "middle" }, title);
  return { svg, x, y, start, end };
}

// A line through the points that `joins` accepts in pairs, and a dot for any that stands alone.
function line({ svg, x, y }, kind, series, joins, hasDots) {
  const group = add(svg, "g", { class: kind });
  const isJoined = (at) => at > 0 && at < series.length && joins(series[at - 1], series[at]);
  const steps = series.map(([lead, value], at) =>
    `${isJoined(at) ? "L" : "M"}${x(lead).toFixed(1)} ${y(value).toFixed(1)}`);
  add(group, "path", { d: steps.join("") });
  series.forEach(([lead, value], at) => {
    if (hasDots || !(isJoined(at) || isJoined(at + 1))) {
      add(group, "circle", { cx: x(lead), cy: y(value), r: 2.2 });
    }
  });
}

// The ticked forecasters that have a series, in the order they are drawn. Passthrough is a band
// underneath and the other baselines are dashes on top, so each shows where a program copies it.
function shownLines(figure, data, series) {
  const ticked = [...figure.querySelectorAll(".legend :checked")].map((box) => box.value);
  const dashed = data.baselines.filter((name) => name !== "passthrough");
  return ["passthrough", ...[...data.letters].reverse(), ...dashed]
    .filter((name) => ticked.includes(name) && series[name])
    .map((name) => ({ name, isBaseline: data.baselines.includes(name), series: points(series[name]) }));
}

const kindOf = ({ name, isBaseline }) => (isBaseline ? `baseline ${name}` : name);
const valuesOf = (series) => series.map(([, value]) => value);

// Letters each grade's line at the right edge, so that colour is not the only cue.
function letterLines({ svg, x, y }, horizon, lines) {
  const ends = lines.filter(({ isBaseline }) => !isBaseline).map(({ name, series }) => [name, y(series.at(-1)[1]) + 4]);
  let below = Infinity;
  for (const [letter, wanted] of ends.sort((a, b) => b[1] - a[1])) {
    below = Math.min(wanted, below - 10);
    add(svg, "text", { class: `letter ${letter}`, x: x(horizon) + 6, y: below }, letter);
  }
}

function drawLeads(figure, data) {
  for (const chart of figure.querySelectorAll(".chart")) {
    const lines = shownLines(figure, data, data.leads[chart.dataset.channel]);
    const plot = axes(chart, data.horizon, lines.flatMap(({ series }) => valuesOf(series)), {});
    const isDaily = "sparse" in chart.dataset;
    const joins = (a, b) => b[0] - a[0] <= (isDaily ? 24 : 12);
    for (const shown of lines) line(plot, kindOf(shown), shown.series, joins, isDaily && !shown.isBaseline);
    letterLines(plot, data.horizon, lines);
  }
}

function drawScatter(figure, data) {
  const ticked = [...figure.querySelectorAll(".legend :checked")].map((box) => box.value).reverse();
  for (const chart of figure.querySelectorAll(".chart")) {
    const isDirection = chart.dataset.channel === "dir";
    const all = data.scatter[chart.dataset.channel] ?? {};
    const unwrap = isDirection ? unwrapper(Object.values(all)[0]?.[0] ?? []) : (value) => value;
    const drawn = ticked.filter((letter) => all[letter]).map((letter) => [letter, all[letter].map((list) => list.map(unwrap))]);
    const { svg, x, y, start, end } = axes(chart, 0, drawn.flatMap(([, lists]) => lists.flat()), { isDirection, isSquare: true });
    add(svg, "line", { class: "diagonal", x1: x(start), y1: y(start), x2: x(end), y2: y(end) });
    for (const [letter, [lows, highs, forecasts]] of drawn) {
      const marks = lows.map((low, at) => `M${x(low).toFixed(1)} ${y(forecasts[at]).toFixed(1)}H${x(highs[at]).toFixed(1)}`);
      add(svg, "path", { class: `pairs ${letter}`, d: marks.join("") });
    }
  }
}

function drawObserved({ svg, x, y }, lows, highs, isSparse) {
  const group = add(svg, "g", { class: "observed" });
  lows.forEach(([lead, low], at) => {
    const high = highs[at][1];
    if (high > low) add(group, "path", { d: `M${x(lead)} ${y(low)}V${y(high)}` });
    else add(group, "circle", { cx: x(lead), cy: y(low), r: isSparse ? 3 : 1.5 });
  });
}

function drawChannel(chart, horizon, lines, recorded, issued) {
  const { channel } = chart.dataset;
  const isDirection = channel === "dir", isSparse = "sparse" in chart.dataset;
  const lows = recorded.low ? points(recorded.low) : [];
  const highs = recorded.high ? points(recorded.high) : lows;
  const everything = [lows, highs, ...lines.map(({ series }) => series)].flat();
  if (isDirection) {
    const unwrap = unwrapper(valuesOf(lows.length ? lows : everything));
    for (const point of everything) point[1] = unwrap(point[1]);
  }
  const plot = axes(chart, horizon, valuesOf(everything), { isDirection, isWhole: channel === "rating", issued });
  const joins = (a, b) =>
    (isSparse || b[0] - a[0] <= GAP_HOURS) && !(isDirection && Math.abs(b[1] - a[1]) > 180);
  for (const shown of lines) line(plot, kindOf(shown), shown.series, joins, false);
  letterLines(plot, horizon, lines);
  drawObserved(plot, lows, highs, isSparse);
  if (!lows.length) {
    add(plot.svg, "text", { x: plot.x(horizon), y: 14, "text-anchor": "end" }, "no observations");
  }
}

function drawRun(figure, data, run) {
  const channels = Object.values(run.channels);
  const failed = data.letters.filter((letter) => !channels.some((series) => series[letter]));
  const notice = figure.querySelector(".failed");
  notice.hidden = !failed.length;
  notice.textContent = `No forecast from ${failed.join(", ")}: this run failed.`;
  for (const chart of figure.querySelectorAll(".chart")) {
    const recorded = run.channels[chart.dataset.channel] ?? {};
    drawChannel(chart, data.horizon, shownLines(figure, data, recorded), recorded, run);
  }
}

function keepDrawn(figure, draw) {
  figure.addEventListener("change", draw);
  let width;
  new ResizeObserver(() => {
    if (width === figure.clientWidth) return;
    width = figure.clientWidth;
    // Drawing changes the height, which must not happen inside the observer.
    requestAnimationFrame(draw);
  }).observe(figure);
  draw();
}

function setUpRuns(figure, data) {
  const [spot, time] = figure.querySelectorAll("select");
  const offerTimes = (wanted) => {
    const runs = data.runs.filter((run) => run.spot === spot.value);
    time.replaceChildren(...runs.map((run) => new Option(inLocalTime(run), run.time, false, run.time === wanted)));
  };
  const draw = () =>
    drawRun(figure, data, data.runs.find((run) => run.spot === spot.value && run.time === time.value));
  const show = (run) => {
    spot.value = run.spot;
    offerTimes(run.time);
  };
  show(data.runs.find((run) => run.channels.surf?.low) ?? data.runs[0]);
  spot.addEventListener("change", () => offerTimes(time.value));
  for (const button of figure.querySelectorAll("button")) {
    button.addEventListener("click", () => {
      show(button.dataset);
      draw();
      figure.scrollIntoView();
    });
  }
  keepDrawn(figure, draw);
}

const widthWatcher = new ResizeObserver((boxes) => requestAnimationFrame(() => {
  for (const { target } of boxes) target.classList.toggle("wide", target.scrollWidth > target.clientWidth + 1);
}));
for (const box of document.querySelectorAll(".scroll")) widthWatcher.observe(box);

for (const section of document.querySelectorAll("section")) {
  const data = JSON.parse(section.querySelector("script").textContent);
  const leads = section.querySelector(".leads"), map = section.querySelector(".map");
  keepDrawn(leads, () => drawLeads(leads, data));
  const scatter = section.querySelector(".scatter");
  keepDrawn(scatter, () => drawScatter(scatter, data));
  setUpRuns(section.querySelector(".runs"), data);
  map.addEventListener("change", ({ target }) => {
    for (const layer of map.querySelectorAll("[data-channel]")) {
      layer.toggleAttribute("hidden", layer.dataset.channel !== target.value);
    }
  });
}
