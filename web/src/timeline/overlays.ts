// What is drawn over the timeline's rows.
import { NONE } from "../data/columns";
import { Band, type Interval } from "../data/model";
import type { Run } from "../data/run";
import { count, quantity } from "../ui/format";
import { tokenOfCause } from "../ui/theme";
import { within, type Box } from "./layout";
import type { Pen } from "./pen";
import type { Caption } from "./raster";
import type { Scene } from "./scene";

const MOST_CAPTIONS = 700;
/** More lines from row to row would hide the rows. */
const MOST_HOPS = 30;

export function drawCaptions(scene: Scene, pen: Pen, captions: Caption[]): void {
  const { run, search, layout, visible } = scene;
  if (captions.length > MOST_CAPTIONS)
    captions.sort((a, b) => b.width - a.width).length = MOST_CAPTIONS;
  for (const { span, x, width, box } of captions) {
    const merged = run.spans.merged[span];
    const isQuiet =
      merged > 0 || run.laneOf(span).band === Band.Marks || search.firstIn(span, span + 1) === NONE;
    const text = merged > 0 ? count(merged, "event") : run.nameOf(span);
    pen.text(
      isQuiet ? "muted" : "ink",
      text,
      x + 4,
      scene.yOf(box.top) + box.height / 2,
      width - 6,
    );
  }
  for (const { curve, top } of within(layout.rows, ...visible)) {
    if (!curve) continue;
    const text = quantity(curve.high, curve.unit);
    pen.rectangle("card", 0, scene.yOf(top) + 2, pen.fit(text, Infinity)[1] + 8, 14, 0.8);
    pen.text("muted", text, 4, scene.yOf(top) + 9);
  }
}

/** The times outside the page's full detail. */
export function summarised({ model, bounds }: Run): Interval[] {
  if (!model.detail) return [];
  const edges = [bounds.from, ...model.detail.flatMap(({ from, to }) => [from, to]), bounds.to];
  const gaps = [];
  for (let i = 0; i < edges.length; i += 2) gaps.push({ from: edges[i], to: edges[i + 1] });
  return gaps.filter(({ from, to }) => from < to);
}

export function drawSummaryMarks(scene: Scene, pen: Pen, gaps: Interval[]): void {
  for (const gap of gaps) {
    if (!pen.shows(gap)) continue;
    const [x, width] = pen.across(gap, 0);
    if (width < 1) continue;
    pen.rectangle("muted", x, scene.headHeight, width, scene.height, 0.1);
    if (width > 90) pen.tag("muted", "summary", Math.max(0, x) + 4, scene.headHeight + 12);
  }
}

export function drawLosses(scene: Scene, pen: Pen): void {
  const { ts, dur, row } = scene.run.tables.losses;
  const reached = new Map<number, number>();
  for (let i = 0; i < ts.length; i++) {
    const loss = { from: ts[i], to: ts[i] + dur[i] };
    if (!pen.shows(loss)) continue;
    const [x, width] = pen.across(loss, 2);
    const left = Math.max(x, reached.get(row[i]) ?? x);
    if (x + width < left + 1) continue;
    reached.set(row[i], x + width);
    const box = scene.layout.standIn(row[i]) ?? { top: scene.scrollTop, height: scene.height };
    const area = [left, scene.yOf(box.top), x + width - left, box.height] as const;
    pen.rectangle("late", ...area, width < 8 ? 0.5 : 0.1);
    if (width >= 8) pen.hatch("late", ...area);
    if (area[2] > 90) pen.tag("late", "events lost", Math.max(0, left) + 4, area[1] + 11);
  }
}

/** Dims what lies outside the chosen frame, and follows its critical path from row to row. */
export function drawFrame(scene: Scene, pen: Pen): void {
  if (scene.frame === NONE) return;
  const { run, view, layout, height } = scene;
  const interval = run.intervalOfFrame(scene.frame);
  if (!pen.shows(interval)) return;
  const [x, width] = pen.across(interval);
  if (width > view.width / 4 && !scene.search.isActive) {
    pen.rectangle("card", 0, 0, x, height, 0.4);
    pen.rectangle("card", x + width, 0, view.width, height, 0.4);
  }
  for (const edge of [x, x + width]) pen.rectangle("muted", Math.round(edge), 0, 1, height, 0.7);

  const hops: [number, number, number, number][] = [];
  let previous: number | undefined;
  let reached = -Infinity;
  for (const step of scene.path) {
    if (!pen.shows(step)) continue;
    const [left, stepWidth] = pen.across(step);
    if (left + stepWidth < reached + 1) continue;
    reached = left + stepWidth;
    const colour = tokenOfCause(step.kind);
    const underline = (box: Box): number => {
      const y = scene.yOf(box.top + box.height) - 4;
      pen.rectangle(colour, left, scene.yOf(box.top), stepWidth, box.height, 0.14);
      pen.rectangle(colour, left, y, stepWidth, 3);
      return y;
    };
    const cpu = layout.standIn(step.cpuRow);
    if (cpu) underline(cpu);
    const box = layout.standIn(step.row);
    const y = box && underline(box);
    if (y !== undefined && previous !== undefined && y !== previous) {
      hops.push([Math.round(left), Math.min(y, previous), 1, Math.abs(y - previous) + 3]);
    }
    previous = y ?? previous;
  }

  if (hops.length <= MOST_HOPS) for (const hop of hops) pen.rectangle("ink", ...hop, 0.5);

  const lateStart = run.frames.lateStart[scene.frame];
  const begin = Math.round(view.xOf(interval.from + lateStart));
  if (lateStart > 0 && width >= 60 && begin >= 0 && begin <= view.width) {
    for (let y = scene.headHeight; y < height; y += 8) pen.rectangle("ink", begin, y, 1, 4);
    pen.tag("late", "began", begin + 3, scene.headHeight + 30);
  }

  const deadline = run.frames.deadline[scene.frame];
  if (deadline === 0 || width < 60) return;
  const due = Math.round(view.xOf(interval.from + deadline));
  if (due < 0 || due > view.width) return;
  for (let y = scene.headHeight; y < height; y += 8) pen.rectangle("late", due, y, 1, 4);
  pen.tag("late", "deadline", due + 3, scene.headHeight + 12);
}
