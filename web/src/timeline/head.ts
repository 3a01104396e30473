// The part of the timeline that does not scroll: the axis, and the critical path.
import type { Step } from "../data/run";
import type { Pen } from "./pen";
import { AXIS_HEIGHT, PATH_HEIGHT, type Scene } from "./scene";
import { duration, moment } from "../ui/format";
import { tokenOfCause } from "../ui/theme";

const TICK_SPACING = 125;

function drawTicks({ view }: Scene, pen: Pen): void {
  const least = Math.max(1, (view.span * TICK_SPACING) / view.width);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((digit) => digit * power >= least) ?? 10);
  const first = Math.ceil(view.from / step);
  for (let i = 0; i <= view.span / step; i++) {
    const ts = (first + i) * step + 0; // never -0
    const x = Math.round(view.xOf(ts));
    pen.rectangle("line", x, 8, 1, AXIS_HEIGHT - 8);
    pen.text("muted", moment(ts, step), x + 5, 14);
  }
}

/** A late frame keeps a mark, however far the view is zoomed out. */
function drawLateFrames({ run }: Scene, pen: Pen): void {
  let reached = -Infinity;
  for (const frame of run.lateFrames) {
    const interval = run.intervalOfFrame(frame);
    if (!pen.shows(interval)) continue;
    const [x, width] = pen.across(interval, 2);
    if (x + width < reached + 1) continue;
    pen.rectangle("late", x, AXIS_HEIGHT - 4, width, 3);
    reached = x + width;
  }
}

/** A step that only something too thin to see interrupts is drawn as one. */
function visibleSteps({ path, view }: Scene, pen: Pen): Step[] {
  const pixel = view.span / view.width;
  const steps: Step[] = [];
  for (const step of path.filter((one) => pen.shows(one))) {
    const last = steps.at(-1);
    if (last?.kind === step.kind && last.culprit === step.culprit) last.to = step.to;
    else if (!last || step.to - last.to >= pixel) steps.push({ ...step });
  }
  return steps;
}

function drawPath(scene: Scene, pen: Pen): void {
  const [top, height] = [AXIS_HEIGHT + 3, PATH_HEIGHT - 7];
  for (const step of visibleSteps(scene, pen)) {
    const [x, width] = pen.across(step);
    pen.rectangle(tokenOfCause(step.kind), x, top, width > 3 ? width - 1 : width, height);
    const left = Math.max(0, x) + 4;
    const room = x + width - left - 3;
    const whole = `${step.kind}: ${step.culprit}`;
    const text = pen.fit(whole, room)[0] === whole ? whole : step.culprit;
    pen.text("card", text, left, top + height / 2, room);
  }
}

export function drawHead(scene: Scene, pen: Pen): void {
  const { view, headHeight, brush } = scene;
  pen.rectangle("card", 0, 0, view.width, headHeight);
  drawTicks(scene, pen);
  drawLateFrames(scene, pen);
  drawPath(scene, pen);
  pen.rectangle("line", 0, headHeight - 1, view.width, 1);
  if (!brush) return;
  const [x, width] = pen.across(brush);
  pen.rectangle("accent", x, 0, width, scene.height, 0.18);
  pen.tag("accent", duration(Math.round(brush.to - brush.from)), x + 2, 12);
}
