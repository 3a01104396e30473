// Spans and counters are drawn straight into pixels, a column at a time, so that the cost follows
// the size of the screen and not that of the trace.
import { firstAtLeast, NONE } from "../data/columns";
import { Band } from "../data/model";
import type { Curve } from "../data/run";
import { within, type Box, type LaneBox } from "./layout";
import { mix, pixelOf, type Palette } from "./palette";
import type { Scene } from "./scene";

/** Room for a span's name, in CSS pixels. */
export interface Caption {
  span: number;
  x: number;
  width: number;
  box: Box;
}

const NARROWEST_CAPTION = 34;
const FADED = 0.18;
/** Of the spans within one pixel, the longest of so many gives it its colour. */
const SAMPLES = 5;

export class Raster {
  readonly image: ImageData;
  captions: Caption[] = [];
  private readonly pixels: Uint32Array;
  private readonly line: Uint32Array;

  constructor(
    private readonly scene: Scene,
    private readonly palette: Palette,
    readonly ratio: number,
  ) {
    const size = (css: number): number => Math.max(1, Math.round(css * ratio));
    this.image = new ImageData(size(scene.view.width), size(scene.height));
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.line = new Uint32Array(this.image.width);
  }

  draw(): void {
    const { layout, visible } = this.scene;
    this.captions = [];
    this.pixels.fill(this.palette.background);
    for (const group of within(layout.groups, ...visible)) this.fill(group, pixelOf("band"));
    for (const row of within(layout.rows, ...visible)) {
      this.fill({ top: row.top + row.height - 1, height: 1 }, pixelOf("grid"));
      if (row.curve) this.drawCurve(row.curve, { top: row.top + 4, height: row.height - 5 });
      for (const box of within(row.lanes, ...visible)) {
        this.drawLane(box);
        const [top, bottom] = this.linesOf(box);
        for (let y = top; y < bottom; y++) this.pixels.set(this.line, y * this.line.length);
      }
    }
  }

  private lineAt(top: number): number {
    return Math.round(this.scene.yOf(top) * this.ratio);
  }

  private linesOf({ top, height }: Box): [number, number] {
    return [Math.max(0, this.lineAt(top)), Math.min(this.image.height, this.lineAt(top + height))];
  }

  private fill(box: Box, colour: number): void {
    const [top, bottom] = this.linesOf(box);
    if (top < bottom) this.pixels.fill(colour, top * this.line.length, bottom * this.line.length);
  }

  private drawLane(box: LaneBox): void {
    const { line, ratio, palette } = this;
    const { run, view, search } = this.scene;
    const { starts, busyBefore } = run;
    const { dur, idlePercent } = run.spans;
    const { background } = palette;
    const { band, last } = box.lane;
    const isMarks = band === Band.Marks;
    const from = view.from;
    const scale = line.length / view.span;
    const thinnest = Math.max(1, Math.round(isMarks ? 2 * ratio : ratio - 0.5));
    const caption = (span: number, left: number, right: number): void => {
      if (band < Band.Spans || right - left < NARROWEST_CAPTION * ratio) return;
      this.captions.push({ span, x: left / ratio, width: (right - left) / ratio, box });
    };

    line.fill(background);
    for (let span = run.firstReaching(box.lane, from); span < last && starts[span] < view.to;) {
      const x = (starts[span] - from) * scale;
      const width = dur[span] * scale;
      if (width >= 2) {
        const left = Math.max(0, Math.round(x));
        const right = Math.min(line.length, Math.round(x + width));
        const isMatch = search.firstIn(span, span + 1) !== NONE;
        const colour = mix(
          background,
          palette.of(span),
          isMatch ? 1 - 0.0065 * idlePercent[span] : FADED,
        );
        line.fill(colour, left, right);
        if (width > 4 && x >= 0 && left < right)
          line[left] = mix(colour, palette.ink, isMatch ? 0.3 : 0.05);
        caption(span++, left, right);
        continue;
      }

      const column = Math.max(0, Math.floor(x));
      const columnEnd = from + (column + thinnest) / scale;
      let next = firstAtLeast(starts, columnEnd, span + 1, last);
      if (next - 1 > span && dur[next - 1] * scale >= 2) next--;
      const match = search.firstIn(span, next);
      const busy = ((busyBefore[next] - busyBefore[span]) * scale) / thinnest;
      const strength =
        match === NONE ? FADED : isMarks || search.isActive ? 1 : Math.min(1, 0.45 + 0.55 * busy);
      const shown = search.isActive && match !== NONE ? match : this.longestOf(span, next);
      const right = Math.max(
        column + thinnest,
        Math.round((starts[next - 1] + dur[next - 1] - from) * scale),
      );
      const colour = mix(background, palette.of(shown), strength);
      for (let at = column; at < right && at < line.length; at++) line[at] = colour;
      if (isMarks)
        caption(
          next - 1,
          right,
          next < last ? Math.min(line.length, (starts[next] - from) * scale) : line.length,
        );
      span = next;
    }
  }

  private longestOf(first: number, last: number): number {
    const { dur } = this.scene.run.spans;
    const stride = Math.ceil((last - first) / SAMPLES);
    let longest = first;
    for (let span = first + stride; span < last; span += stride) {
      if (dur[span] > dur[longest]) longest = span;
    }
    return longest;
  }

  /** A sample holds until the next. A column shows the range of those in it. */
  private drawCurve({ first, last, low, high }: Curve, box: Box): void {
    const { pixels } = this;
    const { view, run } = this.scene;
    const { ts, value } = run.tables.samples;
    const width = this.line.length;
    const [top, bottom] = this.linesOf(box);
    const floor = this.lineAt(box.top + box.height) - 1;
    const reach = (floor - this.lineAt(box.top)) / (high - low || 1);
    const stroke = pixelOf("accent");
    const area = mix(this.palette.background, stroke, 0.16);
    const lineOf = (level: number): number => Math.round(floor - (level - low) * reach);

    let next = firstAtLeast(ts, view.from, first, last);
    for (let column = 0; column < width; column++) {
      const end = view.from + ((column + 1) * view.span) / width;
      if (end > run.bounds.to && next === last) break;
      let [least, most] = next > first ? [value[next - 1], value[next - 1]] : [Infinity, -Infinity];
      for (; next < last && ts[next] < end; next++) {
        if (value[next] < least) least = value[next];
        if (value[next] > most) most = value[next];
      }
      if (least > most) continue;
      const lastOfStroke = lineOf(least) + this.ratio - 1;
      for (let y = Math.max(top, lineOf(most)); y < bottom; y++) {
        pixels[y * width + column] = y <= lastOfStroke ? stroke : area;
      }
    }
  }
}
