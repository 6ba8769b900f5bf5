
// The timeline. Drawing takes a search for each pixel, however many commands there are.

const [TITLE, LANE, AXIS, SHORTEST_VIEW] = [22, 22, 22, 100];
const [scroller, canvas] = [byId("scroller"), byId("timeline")];
let [height, duration, first, last] = [0, summary.wall_ns, Infinity, 0];
for (const track of tracks) {
  track.top = height;
  height += TITLE;
  for (const lane of track.lanes) {
    let now = 0;
    lane.ends = Float64Array.from(lane.gaps, (gap, index) => (now += gap + lane.durations[index]));
    Object.assign(lane, { top: height, is_queue: track.is_queue });
    height += LANE;
    duration = Math.max(duration, now);
    if (names[lane.names[0]][0] !== "build") [first, last] = [Math.min(first, lane.gaps[0]), Math.max(last, now)];
  }
}
const memoryTrack = { title: `Memory, up to ${size(summary.peak_bytes)}`, top: height };
if (memory.length) height += TITLE + LANE;
height += 4;
byId("extent").style.height = `${height}px`;
const lanes = tracks.flatMap((track) => track.lanes);
const memoryTimes = Float64Array.from(memory, ([at]) => at);
const startOf = (lane, index) => lane.ends[index] - lane.durations[index];
const view = { start: 0, span: duration };
const perPixel = () => view.span / scroller.clientWidth;

function firstEndingFrom(lane, instant) {
  let [low, high] = [0, lane.ends.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (lane.ends[middle] < instant) low = middle + 1;
    else high = middle;
  }
  return low;
}

function cleared(surface, pixelsHigh) {
  const [width, ratio] = [scroller.clientWidth, devicePixelRatio];
  Object.assign(surface, { width: width * ratio, height: pixelsHigh * ratio });
  Object.assign(surface.style, { width: `${width}px`, height: `${pixelsHigh}px` });
  const pen = surface.getContext("2d");
  pen.scale(ratio, ratio);
  return Object.assign(pen, { font: "12px system-ui, sans-serif", textBaseline: "middle" });
}

function drawLane(pen, lane, scale, width) {
  let index = firstEndingFrom(lane, view.start);
  while (index < lane.ends.length) {
    const left = Math.max(0, (startOf(lane, index) - view.start) / scale);
    if (left > width) break;
    const wide = Math.max(1, Math.min(width, (lane.ends[index] - view.start) / scale) - left);
    pen.fillStyle = colours[lane.names[index]];
    pen.fillRect(left, lane.top, wide > 4 ? wide - 1 : wide, LANE - 2);
    const name = names[lane.names[index]][1];
    if (wide > 24 && pen.measureText(name).width < wide - 8) {
      pen.fillStyle = "#111";
      pen.fillText(name, left + 4, lane.top + LANE / 2);
    }
    index = Math.max(index + 1, firstEndingFrom(lane, view.start + (left + wide) * scale));
  }
}

// Each column shows the most that was allocated during its time.
function drawMemory(pen, scale, width) {
  const lane = { ends: memoryTimes };
  pen.fillStyle = "#8fb8ad";
  for (let x = 0, next = firstEndingFrom(lane, view.start); x < width; x++) {
    let level = memory[next - 1]?.[1] ?? 0;
    for (; next < memory.length && memoryTimes[next] < view.start + (x + 1) * scale; next++) level = Math.max(level, memory[next][1]);
    const tall = Math.ceil(((LANE - 2) * level) / summary.peak_bytes);
    pen.fillRect(x, memoryTrack.top + TITLE + LANE - 2 - tall, 1, tall);
  }
}

function draw() {
  const shown = Math.min(height, Math.ceil(innerHeight * 0.6));
  const [pen, axis] = [cleared(canvas, shown), cleared(byId("axis"), AXIS)];
  const [scale, width, top] = [perPixel(), scroller.clientWidth, scroller.scrollTop];
  const [faint, line] = ["--faint", "--line"].map((name) => getComputedStyle(canvas).getPropertyValue(name));
  const power = 10 ** Math.floor(Math.log10(Math.max(1, 120 * scale)));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((tried) => tried >= 120 * scale);
  [pen.fillStyle, axis.fillStyle] = [line, faint];
  for (let tick = Math.ceil(view.start / step) * step; tick < view.start + view.span; tick += step) {
    const x = Math.round((tick - view.start) / scale);
    pen.fillRect(x, 0, 1, shown);
    axis.fillText(moment(tick, step), x, AXIS / 2);
  }
  pen.translate(0, -top);
  const isShown = (part) => part.top > top - LANE && part.top < top + shown;
  pen.fillStyle = faint;
  (memory.length ? [...tracks, memoryTrack] : tracks).filter(isShown).forEach((track) => pen.fillText(track.title, 4, track.top + TITLE / 2 + 2));
  lanes.filter(isShown).forEach((lane) => drawLane(pen, lane, scale, width));
  if (memory.length) drawMemory(pen, scale, width);
  byId("range").textContent = `${time(view.span)} from ${moment(view.start, step / 10)}`;
}

function look(start, span) {
  view.span = Math.min(duration, Math.max(SHORTEST_VIEW, span));
  view.start = Math.max(0, Math.min(duration - view.span, start));
  draw();
}

function zoom(factor, x = scroller.clientWidth / 2) {
  const span = Math.max(SHORTEST_VIEW, view.span * factor);
  look(view.start + (view.span - span) * (x / scroller.clientWidth), span);
}

const fit = (start, end) => look(start - (end - start) / 50, (end - start) * 1.04);

function commandAt({ offsetX, offsetY }) {
  const y = offsetY + scroller.scrollTop;
  const lane = lanes.find(({ top }) => top <= y && y < top + LANE);
  if (!lane) return null;
  const [instant, reach] = [view.start + offsetX * perPixel(), 3 * perPixel()];
  const next = firstEndingFrom(lane, instant);
  const distance = (index) => Math.max(startOf(lane, index) - instant, instant - lane.ends[index]);
  const index = distance(next - 1) < distance(next) || next === lane.ends.length ? next - 1 : next;
  return distance(index) <= reach ? { lane, index } : null;
}

function describe({ lane, index }) {
  const [[kind, name], ran, bytes] = [names[lane.names[index]], lane.durations[index], lane.bytes[index]];
  const parts = [` (${kind.replace("_", " ")}) took ${time(ran)} from ${moment(startOf(lane, index), 1000)}`];
  if (lane.is_queue) parts.push(`${time(lane.waits[index])} after it was enqueued`);
  if (index > 0) parts.push(`after a gap of ${time(lane.gaps[index])}`);
  if (bytes) parts.push(ran ? `${size(bytes)} at ${rate((bytes / ran) * 1e9)}` : size(bytes));
  byId("details").replaceChildren(element("b", {}, name), parts.join(", "));
}

let grip = null;
canvas.onpointerdown = (event) => (grip = event.clientX);
onpointerup = onpointercancel = () => (grip = null);
onpointermove = (event) => {
  if (grip === null) return;
  look(view.start - (event.clientX - grip) * perPixel(), view.span);
  grip = event.clientX;
};
canvas.onpointermove = canvas.onclick = (event) => {
  const command = commandAt(event);
  if (command) describe(command);
  else if (memory.length && event.offsetY + scroller.scrollTop >= memoryTrack.top + TITLE) {
    const instant = view.start + event.offsetX * perPixel();
    const level = memory[firstEndingFrom({ ends: memoryTimes }, instant) - 1]?.[1];
    byId("details").textContent = `${size(level) || "Nothing"} was allocated at ${moment(instant, 1000)}`;
  }
};
canvas.ondblclick = (event) => {
  const command = commandAt(event);
  if (command) fit(startOf(command.lane, command.index), command.lane.ends[command.index]);
};
canvas.onwheel = (event) => {
  event.preventDefault();
  if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) look(view.start + event.deltaX * perPixel(), view.span);
  else zoom(2 ** (event.deltaY / 250), event.offsetX);
};
const [closer, further] = [() => zoom(0.5), () => zoom(2)];
const shift = (part) => () => look(view.start + view.span * part, view.span);
const keys = { "+": closer, "=": closer, "-": further, ArrowLeft: shift(-0.2), ArrowRight: shift(0.2) };
scroller.onkeydown = (event) => keys[event.key]?.();
byId("zoom-in").onclick = closer;
byId("zoom-out").onclick = further;
byId("reset").onclick = () => look(0, duration);
scroller.onscroll = onresize = draw;
if (first < last) fit(first, last);
else draw();
