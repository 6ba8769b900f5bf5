// Reads the page of a real run, and leaves what it saw in `seen`.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const seen = { injected: all("img").length, sections: all("section h2").map((heading) => heading.textContent) };
seen.hints = all("#advice li").some((hint) => hint.textContent.includes("round trip"));

document.querySelector("#reset").click();
const box = canvas.getBoundingClientRect();
function pointAt(instant, top) {
  canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: box.left + instant / perPixel(), clientY: box.top + top + 10 }));
  return document.querySelector("#details").textContent;
}
const kinds = new Set(lanes.map((lane) => pointAt(startOf(lane, 0), lane.top).match(/\((.*?)\)/)[1]));
seen.pointed_at = ["build", "kernel", "making code", "wait"].filter((kind) => kinds.has(kind));
seen.memory = pointAt(memory.at(-1)[0] + 2 * perPixel(), memoryTrack.top + TITLE).startsWith("12 KiB was allocated");

const look = all("details").find((kernel) => kernel.querySelector("b").textContent === "look");
seen.source = all("pre", look).map((line) => line.textContent);
const gather = all(".pointer", look).find((pointer) => pointer.querySelector("b").textContent === "gather");
seen.gather_at = gather.parentElement.querySelector("pre").textContent.slice(gather.textContent.indexOf("^"));
