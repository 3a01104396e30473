import { NONE } from "../data/columns";
import { hideTooltip, showTooltip } from "../ui/tooltip";
import type { Controls } from "./controls";
import { describePoint, spanAt } from "./hit";
import { AXIS_HEIGHT } from "./scene";

/** A press that moves less than this is a click. */
const SLACK = 4;

interface Drag {
  x: number;
  y: number;
  ts: number;
  scrollTop: number;
  isBrush: boolean;
  hasMoved: boolean;
}

/** A drag pans; with Shift or on the axis, it zooms. So does the wheel, with Ctrl or on the axis. */
export function followMouse(timeline: Controls): void {
  const { canvas, scroller, scene } = timeline;
  const { view } = scene;
  let drag: Drag | undefined;
  const placeOf = (event: MouseEvent): [number, number] => {
    const box = canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  };
  const endDrag = (): void => {
    drag = scene.brush = undefined;
    timeline.redraw();
  };

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const [x, y] = placeOf(event);
    const isBrush = event.shiftKey || y < AXIS_HEIGHT;
    drag = { x, y, ts: view.timeAt(x), scrollTop: scroller.scrollTop, isBrush, hasMoved: false };
    canvas.setPointerCapture(event.pointerId);
    hideTooltip();
  });

  canvas.addEventListener("pointermove", (event) => {
    const [x, y] = placeOf(event);
    timeline.pointerX = x;
    if (!drag) {
      const words = describePoint(scene, x, y);
      if (words) showTooltip(event, ...words);
      else hideTooltip();
      canvas.style.cursor =
        y < AXIS_HEIGHT ? "col-resize" : spanAt(scene, x, y) === NONE ? "" : "pointer";
      return;
    }
    drag.hasMoved ||= Math.hypot(x - drag.x, y - drag.y) > SLACK;
    if (!drag.hasMoved) return;
    if (drag.isBrush) {
      const ts = view.timeAt(x);
      scene.brush = { from: Math.min(ts, drag.ts), to: Math.max(ts, drag.ts) };
      timeline.redraw();
    } else {
      view.pan(view.xOf(drag.ts) - x);
      scroller.scrollTop = drag.scrollTop + drag.y - y;
    }
  });

  canvas.addEventListener("pointerup", (event) => {
    if (scene.brush) view.show(scene.brush);
    else if (drag && !drag.hasMoved) timeline.select(spanAt(scene, ...placeOf(event)));
    endDrag();
  });
  canvas.addEventListener("pointercancel", endDrag);
  canvas.addEventListener("pointerleave", () => {
    timeline.pointerX = undefined;
    hideTooltip();
  });
  canvas.addEventListener("dblclick", () => timeline.zoomToSelection());

  canvas.addEventListener(
    "wheel",
    (event) => {
      const [x, y] = placeOf(event);
      const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
      const [across, down] = [unit * event.deltaX, unit * event.deltaY];
      hideTooltip();
      if (event.shiftKey || Math.abs(across) > Math.abs(down)) view.pan(across || down);
      else if (event.ctrlKey || event.metaKey || y < AXIS_HEIGHT)
        view.zoom(Math.exp(Math.max(-0.5, Math.min(0.5, down / 150))), x);
      else return;
      event.preventDefault();
    },
    { passive: false },
  );
}
