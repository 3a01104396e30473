import uPlot from "uplot";
import { firstAtLeast, NONE } from "../data/columns";
import { button, h, hasModifier } from "./dom";
import { count, duration, roundDuration } from "./format";
import { themeChanged, token } from "./theme";
import { hideTooltip, showTooltip } from "./tooltip";

export interface PlotData {
  /** Never falling. */
  xs: number[];
  /** What has none gets a cross at the top. */
  durations: (number | null)[];
  xIsTime: boolean;
  isLate: (point: number) => boolean;
  nameOf: (point: number) => string;
  limit?: { name: string; ns: number };
  /** So that two plots share a scale. */
  top?: number;
}

const REACH = 12;
const LEAST_DRAG = 4;
const MOST_UNJOINED = 500;

/** In CSS pixels from the top of the plot. */
function yOf(plot: uPlot, ns: number | null): number {
  return ns === null ? 0 : plot.valToPos(ns, "y");
}

/** A line between a few runs at odd times would look like a trend. */
function isJoined({ xIsTime, xs }: PlotData): boolean {
  return !xIsTime || xs.length > MOST_UNJOINED;
}

/** Durations against a limit. A drag zooms, and a click or an arrow key picks a point. */
export class DurationPlot {
  readonly element: HTMLElement;
  private readonly area: HTMLElement;
  private readonly reset = button("Reset zoom", "Show all of it", () => this.zoom());
  private plot?: uPlot;
  private data?: PlotData;
  private marked = NONE;

  constructor(
    label: string,
    private readonly height: number,
    private readonly onPick: (point: number) => void,
  ) {
    this.area = h("div.plot-area", {
      tabindex: 0,
      role: "application",
      "aria-label": `${label}. Left and right arrows pick a point; plus and minus zoom.`,
      style: `height: ${height}px`,
      onkeydown: (event) => this.onKey(event),
    });
    this.element = h("div.plot", {}, this.area, this.reset);
    new ResizeObserver(() => this.plot?.setSize(this.size())).observe(this.area);
    this.followMouse();
    themeChanged.listen(() => this.plot?.redraw(true, true));
  }

  private size(): { width: number; height: number } {
    return { width: Math.max(200, this.area.clientWidth), height: this.height };
  }

  show(data: PlotData): void {
    this.plot?.destroy();
    this.data = data;
    this.marked = NONE;
    this.plot = new uPlot(this.options(data), [data.xs, data.durations], this.area);
  }

  /** On the whole area, since half of the first and last points lie outside the plot itself. */
  private followMouse(): void {
    let pressedAt = NaN;
    this.area.addEventListener(
      "pointerdown",
      (event) => (pressedAt = event.button === 0 ? event.clientX : NaN),
    );
    this.area.addEventListener("pointerup", (event) => {
      const point = Math.abs(event.clientX - pressedAt) < LEAST_DRAG ? this.pointAt(event) : NONE;
      if (point !== NONE) this.pick(point);
    });
    this.area.addEventListener("mousemove", (event) => {
      const point = this.pointAt(event);
      if (point === NONE || !this.data) return;
      const ns = this.data.durations[point];
      showTooltip(event, this.data.nameOf(point), ns === null ? "no duration" : duration(ns));
    });
    this.area.addEventListener("mouseleave", hideTooltip);
  }

  mark(point: number): void {
    this.marked = point;
    if (!this.plot || !this.data) return;
    const x = this.data.xs[point];
    const { min = x, max = x } = this.plot.scales.x;
    if (this.isZoomed() && (x < min || x > max)) this.zoom(x, max - min);
    else if (this.plot.status === 1) this.plot.redraw(false);
  }

  private pick(point: number): void {
    this.mark(point);
    this.onPick(point);
  }

  private extent(): [number, number] {
    const xs = this.data?.xs ?? [];
    const [first, last] = [xs.at(0) ?? 0, xs.at(-1) ?? 0];
    const margin = this.data?.xIsTime ? 1e6 : 1;
    return first < last ? [first, last] : [first - margin, last + margin];
  }

  private isZoomed(): boolean {
    const [first, last] = this.extent();
    return (this.plot?.scales.x.min ?? first) > first || (this.plot?.scales.x.max ?? last) < last;
  }

  private zoom(middle = 0, width = Infinity): void {
    const [first, last] = this.extent();
    width = Math.min(
      Math.max(width, (2 * (last - first)) / (this.data?.xs.length || 1)),
      last - first,
    );
    const min = Math.min(Math.max(first, middle - width / 2), last - width);
    this.plot?.setScale("x", { min, max: min + width });
  }

  private onKey(event: KeyboardEvent): void {
    const { plot, data } = this;
    if (!plot || !data || data.xs.length === 0 || hasModifier(event)) return;
    const last = data.xs.length - 1;
    const target = { ArrowLeft: this.marked - 1, ArrowRight: this.marked + 1, Home: 0, End: last }[
      event.key
    ];
    const factor = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    const { min = 0, max = 0 } = plot.scales.x;
    if (target !== undefined) this.pick(Math.min(Math.max(target, 0), last));
    else if (factor) this.zoom(data.xs[this.marked] ?? (min + max) / 2, factor * (max - min));
    else return;
    event.preventDefault();
  }

  /** Among many points to a pixel, the reader means the one that stands out. */
  private pointAt(event: MouseEvent): number {
    const { plot, data } = this;
    if (!plot || !data || data.xs.length === 0) return NONE;
    const box = plot.over.getBoundingClientRect();
    const [x, y] = [event.clientX - box.left, event.clientY - box.top];
    const first = firstAtLeast(data.xs, plot.posToVal(x - REACH, "x"));
    const last = firstAtLeast(data.xs, plot.posToVal(x + REACH, "x"), first);
    let best = { point: NONE, distance: Infinity };
    for (let point = Math.max(0, first - 1); point <= Math.min(last, data.xs.length - 1); point++) {
      const across = Math.abs(plot.valToPos(data.xs[point], "x") - x);
      const up = Math.abs(yOf(plot, data.durations[point]) - y);
      const distance = across > REACH ? 1e4 + across : Math.hypot(across, up);
      if (distance < best.distance) best = { point, distance };
    }
    return best.point;
  }

  private options(data: PlotData): uPlot.Options {
    const axis = (values: (tick: number) => string): uPlot.Axis => ({
      stroke: () => token("muted"),
      font: `11px ${token("sans")}`,
      grid: { stroke: () => token("grid"), width: 1 },
      ticks: { show: false },
      values: (_, ticks) => ticks.map(values),
    });
    const whole = [1, 2, 5].flatMap((digit) =>
      Array.from({ length: 19 }, (_, power) => digit * 10 ** power),
    );
    const incrs = whole.sort((a, b) => a - b);
    // A limit far above everything would flatten the curve.
    const topFor = (most: number): number => {
      const limit = data.limit?.ns ?? 0;
      const top = this.isZoomed() ? most : Math.max(most, data.top ?? 0);
      return 1.12 * Math.max(top, limit < 4 * top ? limit : 0, 1);
    };
    return {
      ...this.size(),
      padding: [22, 20, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { dist: LEAST_DRAG }, points: { show: false } },
      scales: {
        x: {
          time: false,
          range: (_, min, max) => (data.xs[0] === data.xs.at(-1) ? this.extent() : [min, max]),
        },
        y: { range: (_, __, most) => [0, topFor(most ?? 1e6)] },
      },
      axes: [
        {
          ...axis(data.xIsTime ? roundDuration : (tick) => count(tick)),
          incrs,
          size: 26,
          space: 80,
          grid: { show: false },
        },
        { ...axis(roundDuration), incrs, size: 62, space: 34 },
      ],
      series: [
        {},
        {
          stroke: () => token("accent"),
          fill: () => `${token("accent")}1a`,
          width: 1.25,
          spanGaps: true,
          ...(isJoined(data) ? {} : { paths: () => null }),
          points: { show: false },
        },
      ],
      hooks: { draw: [(plot) => this.decorate(plot, data)] },
    };
  }

  private decorate(plot: uPlot, data: PlotData): void {
    const { ctx, bbox } = plot;
    const ratio = devicePixelRatio;
    const place = (point: number): [number, number] => [
      plot.valToPos(data.xs[point], "x", true),
      bbox.top + ratio * yOf(plot, data.durations[point]),
    ];
    const circle = ([x, y]: [number, number], radius: number): void => {
      ctx.beginPath();
      ctx.arc(x, y, radius * ratio, 0, 2 * Math.PI);
    };
    this.reset.hidden = !this.isZoomed();
    ctx.save();
    if (data.limit) this.drawLimit(plot, data.limit.name, data.limit.ns);

    ctx.font = `bold ${15 * ratio}px ${token("sans")}`;
    ctx.textAlign = "center";
    ctx.textBaseline = "middle";
    const { min = 0, max = 0 } = plot.scales.x;
    const first = firstAtLeast(data.xs, min);
    const last = firstAtLeast(data.xs, max + (max - min) / 1e6, first);
    const isSparse = !isJoined(data) || (last - first) * 8 * ratio < bbox.width;
    const drawn = new Set<number>();
    for (let point = first; point < last; point++) {
      const isLate = data.isLate(point);
      const hasDuration = data.durations[point] !== null;
      if (!isLate && !isSparse && hasDuration) continue;
      const [x, y] = place(point);
      const cell = Math.round(x / 3 / ratio) * 1024 + Math.round(y / 3 / ratio);
      if (drawn.has(cell)) continue;
      drawn.add(cell);
      ctx.fillStyle = token(isLate ? "late" : "accent");
      circle([x, y], isLate ? 3 : 2.25);
      if (hasDuration) ctx.fill();
      else ctx.fillText("×", x, y);
    }
    if (this.marked >= first && this.marked < last) {
      ctx.strokeStyle = token("ink");
      ctx.lineWidth = 1.5 * ratio;
      circle(place(this.marked), 6.5);
      ctx.stroke();
    }
    ctx.restore();
  }

  /** Its name stands above the plot, where no point can cover it. */
  private drawLimit(plot: uPlot, name: string, ns: number): void {
    const { ctx, bbox } = plot;
    const ratio = devicePixelRatio;
    const y = Math.round(plot.valToPos(ns, "y", true));
    const isAbove = y < bbox.top;
    ctx.strokeStyle = ctx.fillStyle = token(isAbove ? "muted" : "late");
    ctx.lineWidth = ratio;
    ctx.setLineDash([4 * ratio, 4 * ratio]);
    ctx.beginPath();
    ctx.moveTo(bbox.left, y);
    ctx.lineTo(bbox.left + bbox.width, y);
    if (!isAbove) ctx.stroke();
    ctx.setLineDash([]);
    ctx.font = `${11 * ratio}px ${token("sans")}`;
    ctx.textAlign = "left";
    ctx.textBaseline = "top";
    ctx.fillText(`${isAbove ? "↑" : "- - -"} ${name} ${duration(ns)}`, bbox.left, 2 * ratio);
  }
}
