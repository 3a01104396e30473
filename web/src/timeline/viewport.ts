import type { Interval } from "../data/model";

const NARROWEST_NS = 10;

/** Which time the timeline shows, and where. Positions are CSS pixels from its left edge. */
export class Viewport implements Interval {
  from = 0;
  to = 1;
  width = 1;

  constructor(
    private readonly bounds: Interval,
    private readonly onChange: () => void,
  ) {
    this.from = bounds.from;
    this.to = bounds.to;
  }

  get span(): number {
    return this.to - this.from;
  }

  xOf(ts: number): number {
    return ((ts - this.from) / this.span) * this.width;
  }

  timeAt(x: number): number {
    return this.from + (x / this.width) * this.span;
  }

  /** Far from the origin, a double has no room for a narrower view. */
  private allowed(span: number): number {
    const narrowest = Math.max(NARROWEST_NS, Math.abs(this.from) * 1e-13);
    return Math.max(Math.min(span, 1.04 * (this.bounds.to - this.bounds.from)), narrowest);
  }

  /** `margin` is a share of the interval, on each side. */
  show({ from, to }: Interval, margin = 0): void {
    const span = this.allowed((to - from) * (1 + 2 * margin));
    const slack = Math.max(0.02 * span, (span - (this.bounds.to - this.bounds.from)) / 2);
    const start = (from + to - span) / 2;
    this.from = Math.max(this.bounds.from - slack, Math.min(start, this.bounds.to + slack - span));
    this.to = this.from + span;
    this.onChange();
  }

  showAll(): void {
    this.show(this.bounds, 0.02);
  }

  /** The time at `x` stays there. */
  zoom(factor: number, x = this.width / 2): void {
    const span = this.allowed(this.span * factor);
    const from = this.timeAt(x) - (x / this.width) * span;
    this.show({ from, to: from + span });
  }

  pan(pixels: number): void {
    const shift = (pixels / this.width) * this.span;
    this.show({ from: this.from + shift, to: this.to + shift });
  }

  /** Moves no further than it must. */
  include({ from, to }: Interval): void {
    if (to > this.from && from < this.to) return;
    const middle = from + Math.min(to - from, this.span) / 2;
    this.show({ from: middle - this.span / 2, to: middle + this.span / 2 });
  }
}
