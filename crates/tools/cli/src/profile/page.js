"use strict";
const byId = (id) => document.getElementById(id);
const { summary, facts, shapes, names, tracks, memory, listings } = JSON.parse(byId("data").textContent);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= step && unit + 1 < units.length; unit++) value /= step;
  return `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${units[unit]}`;
}
const time = (nanoseconds) => scaled(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
const size = (bytes) => (bytes ? scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]) : "");
const rate = (speed) => (speed ? scaled(speed, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]) : "");
const whole = (number) => number.toLocaleString("en");

// A moment, with the digits that tell it from one that is `step` away.
function moment(nanoseconds, step) {
  const [unit, name] = nanoseconds >= 1e9 ? [1e9, "s"] : [1e6, "ms"];
  return `${(nanoseconds / unit).toFixed(Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9)))} ${name}`;
}

// Turning by the golden angle keeps any number of hues apart. What the host does has fixed, duller colours.
const hostColours = { build: "#b9b2d6", "making code": "#e6b566", "making code in the background": "#ecd5ab", wait: "#c3cad3", other: "#adadad" };
const colours = names.map(([kind], index) => hostColours[kind] ?? `hsl(${210 + index * 137.5} 62% 68%)`);
const colourOf = new Map(names.map((name, index) => [name.join(), colours[index]]));

// Tables

// A table without rows takes its section with it.
function fillTable(id, rows, columns) {
  const table = byId(id);
  if (!rows.length) return table.closest("section").remove();
  const body = element("tbody");
  const style = (column) => ({ className: column.show ? "" : "text" });
  const cell = (row, column) => element("td", style(column), (column.show ?? String)(row[column.key] ?? ""));
  const lines = rows.map((row) => {
    const line = element("tr", {}, ...columns.map((column) => cell(row, column)));
    if (row.colour) line.firstChild.prepend(element("span", { className: "swatch", style: `background: ${row.colour}` }));
    return { row, line };
  });
  const show = () => lines.forEach(({ line }) => body.append(line));
  const headings = columns.map((column) => {
    const heading = element("th", style(column), element("button", {}, column.title));
    heading.onclick = () => {
      const ascending = heading.ariaSort ? heading.ariaSort === "descending" : !column.show;
      const order = (a, b) => (column.show ? a - b : (a ?? "").localeCompare(b ?? "", "en", { numeric: true }));
      lines.sort((a, b) => order(a.row[column.key], b.row[column.key]) * (ascending ? 1 : -1));
      headings.forEach((other) => (other.ariaSort = null));
      heading.ariaSort = ascending ? "ascending" : "descending";
      show();
    };
    return heading;
  });
  show();
  table.append(element("thead", {}, element("tr", {}, ...headings)), body);
}

const column = (title, key, show) => ({ title, key, show });
const allTime = summary.commands.reduce((sum, total) => sum + total.total_ns, 0) || 1;
const coloured = (total, index) => ({ ...total, shape: shapes[index], colour: colourOf.get([total.kind, total.name].join()), kind: total.kind.replace("_", " ") });
fillTable("commands", summary.commands.map(coloured), [
  column("Name", "name"),
  column("Kind", "kind"),
  column("Count", "count", whole),
  column("Time", "total_ns", time),
  column("Share", "total_ns", (part) => `${((100 * part) / allTime).toFixed(1)}%`),
  column("Mean", "mean_ns", time),
  column("Min", "min_ns", time),
  column("Max", "max_ns", time),
  column("Bytes", "bytes", size),
  column("Bandwidth", "bytes_per_second", rate),
  column("Size or content", "shape"),
]);
const queueTracks = tracks.filter((track) => track.is_queue);
fillTable("queues", summary.queues.map((load, index) => ({ ...load, title: queueTracks[index].title })), [
  column("Queue", "title"),
  column("Commands", "commands", whole),
  column("Busy", "busy_ns", time),
  column("Idle", "idle_ns", time),
  column("Longest gap", "longest_gap_ns", time),
]);
// The commands' table has told all of a kernel with one size.
const sizeRows = Object.entries(summary.work_sizes).filter(([, sizes]) => sizes.distinct > 1).flatMap(([name, sizes]) =>
  sizes.slowest.map((size) => ({ ...size, name, global: size.global.join("x"), local: size.local?.join("x") ?? "auto" })));
fillTable("sizes", sizeRows, [
  column("Kernel", "name"),
  column("Global", "global"),
  column("Local", "local"),
  column("Launches", "count", whole),
  column("Time", "total_ns", time),
]);
fillTable("code", summary.making_code.kernels, [
  column("Kernel", "name"),
  column("Waits", "waits", whole),
  column("Waited", "awaited_ns", time),
  column("In the background", "background_ns", time),
]);
fillTable("waits", summary.waits.calls, [
  column("Call", "name"),
  column("Count", "count", whole),
  column("Time", "total_ns", time),
  column("Max", "max_ns", time),
]);
fillTable("allocations", summary.allocations.map((all) => ({ ...all, class: all.class.replace("_", " ") })), [
  column("Kind", "class"),
  column("Count", "count", whole),
  column("Bytes", "bytes", size),
  column("Largest", "largest_bytes", size),
  column("Time", "total_ns", time),
]);
fillTable("failures", summary.failed_calls, [
  column("Call", "name"),
  column("Error", "error"),
  column("Kernel", "kernel"),
  column("Count", "count", whole),
  column("First at", "first_ns", time),
]);

// Source

// Text in backquotes is code.
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

function remark(note, hinted, offset) {
  const made = element("div", { className: `remark ${note.is_costly ? "costly" : "fine"}` }, element("b", {}, note.label), ": ", ...withCode(note.text));
  if (note.hint && !hinted.has(note.hint)) made.append(element("div", {}, element("i", {}, "hint"), ": ", ...withCode(note.hint)));
  hinted.add(note.hint);
  if (offset === undefined) return made;
  return element("div", { className: "pointer" }, element("span", {}, `${" ".repeat(offset)}^ `), made);
}

function listing({ name, summary, facts, general, lines }, index) {
  const hinted = new Set();
  const costly = lines.flatMap((line) => line.notes).filter(([, note]) => note.is_costly).length;
  const heading = element("summary", {}, element("b", {}, name), ` ${summary}`, costly ? `, ${costly} to look at` : "");
  const known = facts.map(([name, value]) => element("div", { className: "remark" }, element("b", {}, name), `: ${value}`));
  const about = [...known, ...general.map((note) => remark(note, hinted))];
  const rows = lines.map((line, index) => {
    const className = index && lines[index - 1].number + 1 < line.number ? "line after-gap" : "line";
    const notes = line.notes.map(([offset, note]) => remark(note, hinted, offset));
    const text = element("div", {}, element("pre", {}, line.text), ...notes);
    return element("div", { className }, element("span", {}, line.number), text);
  });
  return element("details", { open: index === 0 }, heading, ...about, element("div", { className: "source" }, ...rows));
}

if (listings.length) byId("listings").append(...listings.map(listing));
else byId("listings").remove();
byId("advice").append(...summary.advice.map(({ text }) => element("li", {}, ...withCode(`${text[0].toUpperCase()}${text.slice(1)}.`))));
document.title = `Profile of ${summary.program}`;
byId("program").textContent = summary.program;
for (const [name, value] of facts) byId("facts").append(element("div", {}, element("dt", {}, name), element("dd", {}, value)));
