// Uses the page as a person would, and leaves what it saw in `seen`.
const find = (selector) => document.querySelector(selector);
const shownNames = () => [...document.querySelectorAll("#commands td:first-child")].map((cell) => cell.textContent);
const sortedBy = (column) => (find(`#commands th:nth-child(${column}) button`).click(), shownNames());
const surface = find("#timeline");
const box = surface.getBoundingClientRect();
// In the first queue's row, below that of the builds.
const Y = 77;
const act = (Kind, type, x, more) =>
  surface.dispatchEvent(new Kind(type, { clientX: box.left + x, clientY: box.top + Y, bubbles: true, ...more }));

const seen = { program: find("#program").textContent, injected: document.querySelectorAll("img").length };
seen.by_name = sortedBy(1);
seen.by_name_again = sortedBy(1);
seen.most_frequent = sortedBy(3)[0];
const details = new Set();
let place;
for (let x = 0; x < box.width; x++) {
  act(PointerEvent, "pointermove", x);
  const name = find("#details b")?.textContent;
  if (name && !details.has(name)) place = (details.add(name), x);
}
seen.pointed_at = [...details];
const ranges = [find("#range").textContent];
const then = (action) => (action(), ranges.push(find("#range").textContent));
then(() => act(WheelEvent, "wheel", place, { deltaY: -500 }));
then(() => find("#zoom-in").click());
then(() => (act(PointerEvent, "pointerdown", 100), act(PointerEvent, "pointermove", 300), act(PointerEvent, "pointerup", 300)));
then(() => find("#reset").click());
seen.different_views = new Set(ranges).size;
const row = surface.getContext("2d").getImageData(0, Y, surface.width, 1).data;
seen.is_drawn = row.some((red, index) => index % 4 === 0 && Math.abs(red - row[index + 2]) > 40);
