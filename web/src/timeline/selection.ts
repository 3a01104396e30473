// Draws the selected span, its arrows, and the life of its task.
import { NONE } from "../data/columns";
import { token } from "../ui/theme";
import type { Pen } from "./pen";
import type { Scene } from "./scene";

type Point = [number, number];

const MOST_ARROWS = 200;
const FAR = 1e5;

function pointOf(scene: Scene, ts: number, row: number, span: number): Point | undefined {
  const { layout, run, view } = scene;
  const box = (span === NONE ? undefined : layout.laneBox(run.laneOf(span))) ?? layout.standIn(row);
  return box && [Math.max(-FAR, Math.min(FAR, view.xOf(ts))), scene.yOf(box.top + box.height / 2)];
}

function curve({ ctx }: Pen, [fromX, fromY]: Point, [toX, toY]: Point): void {
  const middle = (fromX + toX) / 2;
  ctx.beginPath();
  ctx.moveTo(fromX, fromY);
  ctx.bezierCurveTo(middle, fromY, middle, toY, toX, toY);
  ctx.stroke();
}

function dot({ ctx }: Pen, [x, y]: Point): void {
  ctx.beginPath();
  ctx.arc(x, y, 3.5, 0, 2 * Math.PI);
  ctx.fillStyle = token("card");
  ctx.fill();
  ctx.stroke();
}

function drawLife(scene: Scene, pen: Pen): void {
  const stops = scene.life.flatMap(({ stage, ts, row, span }) => {
    const point = pointOf(scene, ts, row, span);
    return point ? [{ stage, point }] : [];
  });
  // The host's wait is no step of the task itself.
  const route = stops.filter(({ stage }) => stage !== "wait");
  route.slice(1).forEach((stop, i) => curve(pen, route[i].point, stop.point));
  const reached = new Map<number, number>();
  for (const { stage, point } of stops) {
    dot(pen, point);
    const [x, y] = point;
    const left = Math.max(x - 8, reached.get(y) ?? -Infinity);
    reached.set(y, left + pen.tag("ink", stage, left, y - 15) + 2);
  }
}

export function drawSelection(scene: Scene, pen: Pen): void {
  const { run, selected, layout } = scene;
  if (selected === NONE) return;
  const { ctx } = pen;
  ctx.strokeStyle = token("ink");
  ctx.lineWidth = 1.5;
  const box = layout.laneBox(run.laneOf(selected));
  if (box && pen.shows(run.intervalOf(selected))) {
    const [x, width] = pen.across(run.intervalOf(selected), 2);
    ctx.strokeRect(x, scene.yOf(box.top), width, box.height);
  }
  for (const flow of scene.flows.slice(0, MOST_ARROWS)) {
    const [from, to] = [flow.from, flow.to].map((span) =>
      pointOf(scene, run.starts[span], run.laneOf(span).row, span),
    );
    if (!from || !to) continue;
    curve(pen, from, to);
    dot(pen, to);
  }
  drawLife(scene, pen);
}
