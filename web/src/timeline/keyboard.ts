import { NONE } from "../data/columns";
import { hasModifier, isTyping } from "../ui/dom";
import { hideTooltip } from "../ui/tooltip";
import type { Controls } from "./controls";

const ZOOM_STEP = 1.25;
const PAN_SHARE = 0.08;

export const KEY_HELP: [string, string][] = [
  ["W S", "zoom, as does Ctrl + wheel"],
  ["A D", "pan, as does a drag"],
  ["← ↑ ↓ →", "select"],
  ["F", "fit the selection"],
  ["0", "fit all"],
  ["[ ]", "late frames"],
  ["/", "search"],
];

/** Of a comparison's two timelines, keys go to the one that was last pointed at or used. */
let active: Controls | undefined;

function neighbour({ scene }: Controls, across: number, down: number): number {
  const { run, layout, view, selected } = scene;
  const lanes = layout.rows.flatMap((row) => row.lanes);
  if (selected === NONE) {
    const box = lanes.find(({ top }) => top >= scene.scrollTop);
    return box ? run.nearest(box.lane, view.timeAt(view.width / 2)).span : NONE;
  }
  const lane = run.laneOf(selected);
  if (down === 0) return Math.max(lane.first, Math.min(lane.last - 1, selected + across));

  // The next lane that has something on screen.
  const { from, to } = run.intervalOf(selected);
  const ts = (Math.max(from, view.from) + Math.min(to, view.to)) / 2;
  const start = lanes.findIndex((box) => box.lane === lane);
  for (let i = start + down; i >= 0 && i < lanes.length; i += down) {
    const { span } = run.nearest(lanes[i].lane, ts);
    if (run.starts[span] < view.to && run.intervalOf(span).to > view.from) return span;
  }
  return selected;
}

export function followKeyboard(timeline: Controls): void {
  const { view } = timeline.scene;
  const anchor = (): number | undefined => {
    const { run, selected } = timeline.scene;
    if (timeline.pointerX !== undefined || selected === NONE) return timeline.pointerX;
    const { from, to } = run.intervalOf(selected);
    const x = view.xOf((from + to) / 2);
    return x >= 0 && x <= view.width ? x : undefined;
  };
  const anywhere = new Map<string, () => void>([
    ["w", () => view.zoom(1 / ZOOM_STEP, anchor())],
    ["s", () => view.zoom(ZOOM_STEP, anchor())],
    ["a", () => view.pan(-PAN_SHARE * view.width)],
    ["d", () => view.pan(PAN_SHARE * view.width)],
    ["f", () => timeline.zoomToSelection()],
    ["0", () => view.showAll()],
    ["[", () => timeline.focus.stepLateFrame(-1)],
    ["]", () => timeline.focus.stepLateFrame(1)],
    ["/", () => timeline.searchBox.focus()],
  ]);
  const move = (across: number, down: number) => (): void =>
    timeline.goTo(neighbour(timeline, across, down), false);
  const onCanvas = new Map<string, () => void>([
    ["arrowleft", move(-1, 0)],
    ["arrowright", move(1, 0)],
    ["arrowup", move(0, -1)],
    ["arrowdown", move(0, 1)],
    ["escape", () => timeline.select(NONE)],
  ]);

  active ??= timeline;
  for (const type of ["pointerenter", "focusin"])
    timeline.element.addEventListener(type, () => (active = timeline));
  addEventListener("keydown", (event) => {
    // AltGr, which some layouts need for brackets, reports Ctrl and Alt.
    if (
      active !== timeline ||
      isTyping(event) ||
      (hasModifier(event) && !event.getModifierState("AltGraph"))
    )
      return;
    const key = event.key.toLowerCase();
    const action =
      anywhere.get(key) ?? (event.target === timeline.canvas ? onCanvas.get(key) : undefined);
    if (!action) return;
    event.preventDefault();
    hideTooltip();
    action();
  });
}
