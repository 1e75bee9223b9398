"use strict";
// Times are milliseconds from a run's first wake-up. Names reach the page only as text nodes.
const runs = JSON.parse(document.getElementById("data").textContent);
// In the order of `Stage`.
const STAGES = [null, ["systems", "#2f6fd6"], ["commit", "#8fb6f2"], ["cull", "#1f9d6b"], ["dispatch", "#e8921a"],
  ["GPU", "#8a5bd1"], ["swap", "#55606f"], ["waiting to swap", "#d9dee6"], null, ["host's answer", "#c2418f"],
  ["network", "#17a2b8"], ["node applies", "#a5682a"]];
const passes = Object.keys(runs[0].passColors).filter((pass) => runs.some((run) => run.stats.passes[pass]));
const passStyle = (pass) => [`${pass.replace("_", " ")} pass`, `rgb(${runs[0].passColors[pass]})`];
const hasHost = runs.some((run) => run.stats.host);
const RUN_COLORS = ["#2f6fd6", "#e8921a"], LATE = "#d03a2b", FAINT = "#5b6575";
const fixed = (value, digits = 2) => value.toFixed(digits);
const spread = (it) => `${fixed(it.p50)} / ${fixed(it.p99)}`;
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const clockTime = (unix) => new Date(unix * 1000).toLocaleString("sv", { dateStyle: "short", timeStyle: "medium" });

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

function addTable(parent, heads, rows) {
  const table = add(parent, "table");
  const addRow = (cells, tag) => {
    const row = add(table, "tr");
    cells.forEach((cell) => add(row, tag, cell));
    return row;
  };
  addRow(heads, "th");
  return rows.map((cells) => addRow(cells, "td"));
}

function addKey(parent, entries) {
  const line = add(parent, "p");
  entries.forEach(([name, color]) => (add(line, "span", name, "key").style.borderColor = color));
}

/** Adds a canvas that `paint(context, width)` keeps sharp, and returns it with a way to repaint. */
function addCanvas(parent, height, paint) {
  const canvas = add(parent, "canvas");
  canvas.style.height = `${height}px`;
  const repaint = () => {
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, height * devicePixelRatio];
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(context, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
    paint(context, canvas.clientWidth);
  };
  addEventListener("resize", repaint);
  addEventListener("load", repaint);
  return [canvas, repaint];
}

function box(context, color, ...rectangle) {
  context.fillStyle = color;
  context.fillRect(...rectangle);
}

function label(context, text, x, y, align = "left", color = FAINT) {
  Object.assign(context, { fillStyle: color, textAlign: align });
  context.fillText(text, x, y);
}

/** Centres a label on `x`, or as near to that as keeps all of it between `from` and `to`. */
function centredLabel(context, text, x, y, from, to) {
  const half = context.measureText(text).width / 2;
  label(context, text, Math.min(Math.max(x, from + half), to - half), y, "center");
}

/** A round step that cuts `span` into about `parts`. */
function roundStep(span, parts) {
  const power = 10 ** Math.floor(Math.log10(span / parts));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => span / step <= parts);
}

const windowsOf = (run) => Object.entries(run.stats.windows);
const causeOf = (name, unlocked) => (unlocked ? `${name} (unlocked)` : name);

function addVerdict(run) {
  const { frames, missed } = run.stats, top = run.culprits[0], windows = windowsOf(run);
  const listed = (chosen, key) => windows.filter(([, it]) => it[key] && chosen(it)).map(([name, it]) => `${name} ${it[key].toLocaleString("en")}`).join(", ");
  const [locked, unlocked, hidden] = [listed((it) => !it.unlocked, "missed"), listed((it) => it.unlocked, "missed"), listed(() => true, "hidden")];
  const blank = windows.filter(([, it]) => !it.frames && !it.hidden).map(([name]) => name).join(", ");
  let text = `${run.file}: ${count(frames, "frame")} shown, ${missed ? missed.toLocaleString("en") : "none"} missed`;
  if (missed && windows.length > 1) text += ` (${locked})`;
  text += unlocked ? ` in locked windows. Missed in unlocked windows: ${unlocked}.` : ".";
  if (top) text += ` Chief cause: ${top.name}${top.recurs ? `, every ${fixed(top.recurs)} s` : ""}.`;
  if (hidden) text += ` Frames hidden: ${hidden}.`;
  if (blank) text += ` No frame at all in: ${blank}.`;
  if (!run.isWhole) text += " The file is cut short; this covers it as far as it goes.";
  add(document.body, "p", text, missed ? "verdict late" : unlocked || hidden || blank ? "verdict partial" : "verdict");
}

/** The share of its frames that the worst locked window missed. */
function missedShare(run) {
  const locked = windowsOf(run).map(([, it]) => it).filter((it) => !it.unlocked);
  return Math.max(...(locked.length ? locked : [run.stats]).map((it) => it.missed / Math.max(1, it.frames + it.missed)));
}

function addSummary() {
  const columns = add(document.body, "div", "", "columns");
  const facts = [
    ["Started", (run) => clockTime(run.unix)],
    ["Model", ({ stats }) => `${stats.threads} + ${stats.phase}`],
    ["Retrace", ({ stats }) => `${fixed(1000 / stats.period_ms)} Hz, ${stats.timing_source}`],
    ["Time shown", ({ stats }) => stats.shown],
    ["Frame lock", ({ stats }) => stats.frame_lock],
    ["Missed", (run) => `${fixed(100 * missedShare(run))}%`],
    ["Renderer", ({ stats }) => stats.renderer.split(";")[0]],
  ];
  const ofHost = (text) => ({ stats }) => (stats.host ? text(stats.host) : "");
  if (hasHost) {
    facts.push(["Host datagrams", ofHost((it) => `${it.datagrams}, ${it.lost} lost, ${it.refused} refused`)]);
    facts.push(["Packet to retrace, ms", ofHost((it) => spread(it.packet_ms))], ["Host's answer, ms", ofHost((it) => spread(it.wait_ms))]);
  }
  if (runs.some((run) => run.stats.nodes)) {
    const node = ([name, it]) => `${name}: ${it.frames} frames, ${it.locked_frames} locked, ${it.missed} missed, ${fixed(it.bytes / Math.max(1, it.frames), 0)} bytes each`;
    facts.push(["Nodes", ({ stats }) => Object.entries(stats.nodes ?? {}).map(node).join("; ")]);
    facts.push(["Swap barrier, ms", ({ stats }) => (stats.barrier_ms ? spread(stats.barrier_ms) : "")]);
  }
  const files = runs.map((run) => run.file);
  addTable(columns, ["Run", ...files], facts.map(([name, of]) => [name, ...runs.map(of)]));
  const stages = { "Pre-Cull": "pre_cull", Cull: "cull", Dispatch: "dispatch", "GPU, after dispatch": "gpu", Swap: "swap" };
  const times = [["Latency", (stats) => stats.latency_ms], ["Wake-up error", (stats) => stats.wake_error_ms],
    ...Object.entries(stages).map(([name, key]) => [name, (stats) => stats.stages[key]]),
    ...passes.map((pass) => [`GPU, ${passStyle(pass)[0]}`, (stats) => stats.passes[pass] ?? { p50: 0, p99: 0 }])];
  const change = ([a, b]) => (b ? [`${b.p50 < a.p50 ? "" : "+"}${fixed(b.p50 - a.p50)}`] : []);
  addTable(columns, ["ms, median / 99%", ...files, ...(runs[1] ? ["Change"] : [])], times.map(([name, of]) => {
    const values = runs.map((run) => of(run.stats));
    return [name, ...values.map(spread), ...change(values)];
  }));
}

function addChart(parent, title, column, showAt) {
  const TOP = 8, BOTTOM = 150;
  const cell = add(parent, "div");
  add(cell, "h2", title);
  const points = runs.flatMap((run) => run.series);
  const end = Math.max(1e-3, ...points.map((point) => point[0])), most = Math.max(1, ...points.map((point) => point[column])) * 1.08;
  const levels = [];
  for (let value = 0; value <= most; value += roundStep(most, 5)) levels.push(+value.toPrecision(3));
  let left = 0;
  const [canvas] = addCanvas(cell, BOTTOM + 22, (context, width) => {
    left = Math.max(40, ...levels.map((value) => Math.ceil(context.measureText(value).width) + 8));
    const x = (time) => left + (time / end) * (width - left - 16), y = (value) => BOTTOM - (value / most) * (BOTTOM - TOP);
    for (const value of levels) {
      box(context, "#e3e7ed", left, y(value), width, 1);
      label(context, value, left - 6, y(value), "right");
    }
    for (let time = 0; time <= end; time += roundStep(end, 7)) centredLabel(context, `${+(time / 1000).toPrecision(4)} s`, x(time), BOTTOM + 13, 0, width);
    runs.forEach((run, place) => {
      context.beginPath();
      run.series.forEach((point) => context.lineTo(x(point[0]), y(point[column])));
      context.strokeStyle = RUN_COLORS[place];
      context.stroke();
    });
  });
  canvas.className = "link";
  canvas.onclick = (event) => showAt(((event.offsetX - left) / (canvas.clientWidth - left - 16)) * end);
}

/** Returns a function that brings a time into view. */
function addLanes(parent, run) {
  const LEFT = run.stats.nodes ? 210 : 130, TOP = 40, ROW = 20, period = run.stats.period_ms, bottom = TOP + ROW * run.laneNames.length;
  let start = 0, span = 8 * period;
  const inView = () => run.frames.filter((frame) => frame.shown >= start - 50 * period && frame.wake <= start + span + 50 * period);
  const buttons = add(parent, "p");
  const [canvas, repaint] = addCanvas(parent, bottom + 4, (context, width) => {
    const x = (time) => LEFT + ((time - start) / span) * (width - LEFT), isRoomy = x(start + period) - LEFT > 6;
    for (const frame of inView()) {
      const retraces = Math.min(frame.missed + (frame.isWhole ? 1 : 0), 2000);
      for (let back = 0; back < retraces && (isRoomy || frame.missed); back++) {
        const at = x(frame.shown - back * frame.period), isMissed = back || !frame.isWhole;
        box(context, isMissed ? LATE : "#9aa4b2", at, TOP - 18, 1, bottom - TOP + 18);
        if (x(start + period) - LEFT < 75) continue;
        // Two frames can end before one retrace, which then shows the later.
        box(context, "#fff", at + 1, TOP - 18, 72, 16);
        label(context, isMissed ? "missed" : `${frame.number} shown`, at + 4, TOP - 10, "left", isMissed ? LATE : FAINT);
      }
      for (const [lane, stage, from, length, , , , number, pass] of frame.bars) {
        const left = x(from), size = Math.max(1, x(from + length) - left), top = TOP + lane * ROW;
        box(context, (pass ? passStyle(pass) : STAGES[stage])[1], left, top + 2, size, ROW - 4);
        if (size > 36 && stage < 7) label(context, number, Math.max(left, LEFT) + 4, top + ROW / 2, "left", "#fff");
      }
    }
    const step = roundStep(span, 9);
    for (let time = Math.ceil(start / step) * step; time < start + span; time += step) {
      centredLabel(context, `${fixed(time / 1000, Math.max(0, 3 - Math.floor(Math.log10(step))))} s`, x(time), 8, LEFT, width);
    }
    box(context, "#fff", 0, 0, LEFT, bottom + 4);
    run.laneNames.forEach((name, lane) => label(context, name.slice(0, LEFT / 6.5), 0, TOP + (lane + 0.5) * ROW, "left", "#1d2430"));
    canvas.dataset.spanMs = fixed(span);
  });
  canvas.className = "lanes";
  addKey(parent, [...STAGES.filter(Boolean), ...passes.map(passStyle), ["retrace", "#9aa4b2"], ["retrace with no new frame in some window", LATE]]);
  const hint = "Wheel to zoom, drag to pan, point at a bar for its figures.";
  const detail = add(parent, "p", hint, "note");
  const timeAt = (event) => start + ((event.offsetX - LEFT) / (canvas.clientWidth - LEFT)) * span;
  const zoom = (factor, about = start + span / 2) => {
    const wanted = Math.min(Math.max(span * factor, 0.05), 2000 * period);
    [start, span] = [about - ((about - start) * wanted) / span, wanted];
    repaint();
  };
  const showAt = (time) => {
    const nearest = run.frames.reduce((best, frame) => (Math.abs(frame.wake - time) < Math.abs(best.wake - time) ? frame : best));
    const took = run.late.find((late) => late.number === nearest.number)?.took ?? 0;
    span = Math.min(Math.max(8 * period, 2.5 * (nearest.shown - nearest.wake), 1.8 * took), 2000 * period);
    start = nearest.wake - span * 0.35;
    repaint();
  };
  const stepLate = (late) => late && showAt(late.at);
  const anchor = () => start + span * 0.35;
  [["Zoom in", () => zoom(0.5)], ["Zoom out", () => zoom(2)],
    ["Previous late frame", () => stepLate(run.late.findLast((late) => late.at < anchor() - 1))],
    ["Next late frame", () => stepLate(run.late.find((late) => late.at > anchor() + 1))],
  ].forEach(([text, action]) => (add(buttons, "button", text).onclick = action));
  canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(Math.exp(event.deltaY / 400), timeAt(event));
  };
  canvas.onpointermove = (event) => {
    if (event.buttons) {
      start -= (event.movementX / (canvas.clientWidth - LEFT)) * span;
      return repaint();
    }
    const time = timeAt(event), slack = span / 400, row = Math.floor((event.offsetY - TOP) / ROW);
    detail.textContent = hint;
    for (const frame of inView()) {
      for (const [lane, stage, from, length, cpu, preemptions, faults, number, pass] of frame.bars) {
        if (lane !== row || time < from - slack || time > from + length + slack) continue;
        const usage = cpu ? `, ${fixed(cpu, 3)} ms on a CPU, ${count(preemptions, "preemption")}, ${count(faults, "page fault")}` : "";
        detail.textContent = `Frame ${number}, ${run.laneNames[lane]}, ${(pass ? passStyle(pass) : STAGES[stage])[0]}: ${fixed(length, 3)} ms${usage}.`;
      }
    }
  };
  const worst = run.late.find((late) => late.culprit === run.culprits[0].name);
  showAt(worst ? worst.at : run.frames[run.frames.length >> 1].wake);
  return showAt;
}

function addRun(run) {
  const body = document.body;
  add(body, "h2", `Stages against retrace: ${run.file}`);
  const showAt = addLanes(body, run);
  if (run.frames.length < run.stats.frames) add(body, "p", "The run is long, so lanes are kept for its start and round its late frames.", "note");
  if (windowsOf(run).length > 1 || windowsOf(run).some(([, it]) => it.hidden)) {
    add(body, "h2", "Windows");
    addTable(body, ["Window", "Frame lock", "Shown", "Missed", "Hidden"],
      windowsOf(run).map(([name, it]) => [name, it.unlocked ? "unlocked" : "locked", it.frames, it.missed, it.hidden]));
  }
  if (!run.late.length) return showAt;
  add(body, "h2", "Causes");
  addTable(body, ["Stage and cause", "Late frames", "Missed", "Worst, ms", "Recurs"],
    run.culprits.map((it) => [causeOf(it.name, it.unlocked), it.frames, it.missed, fixed(it.worst), it.recurs ? `every ${fixed(it.recurs)} s` : ""]));
  const total = run.culprits.reduce((sum, it) => sum + it.frames, 0);
  const listed = run.late.reduce((sum, it) => sum + it.frames, 0);
  add(body, "h2", total > listed ? `Late frames: ${listed} of ${total.toLocaleString("en")}` : "Late frames");
  const meanwhile = (it) => [it.uploadBytes && `${fixed(it.uploadBytes / 1e6)} MB uploaded`, it.compiles && `${count(it.compiles, "shader")} compiled`];
  addTable(add(body, "div", "", "scroll"), ["Frame", "At, s", "Wall clock", "Missed", "Stage and cause", "Took, ms", "Usually", "Meanwhile"],
    run.late.map((it) => [it.frames > 1 ? `${it.number} and ${it.frames - 1} more` : it.number, fixed(it.at / 1000), clockTime(it.unix), it.missed,
      causeOf(it.culprit, it.unlocked), fixed(it.took), fixed(it.usual), meanwhile(it).filter(Boolean).join(", ")]),
  ).forEach((row, place) => Object.assign(row, { className: "link", onclick: () => showAt(run.late[place].at) }));
  return showAt;
}

runs.forEach(addVerdict);
addSummary();
const charts = add(document.body, "div", "", "columns");
if (runs[1]) addKey(document.body, runs.map((run, place) => [run.file, RUN_COLORS[place]]));
const viewers = runs.map(addRun);
const showEverywhere = (time) => viewers.forEach((showAt) => showAt(time));
addChart(charts, "Latency, ms: wake-up to retrace shown", 1, showEverywhere);
addChart(charts, "Frame time, ms: in the slowest locked window", 2, showEverywhere);
if (hasHost) {
  ["Packet to retrace, ms", "Host gaps, ms", "Host datagrams lost", "Prediction corrections, mm"].forEach((title, place) =>
    addChart(charts, title, 3 + place, showEverywhere));
}
