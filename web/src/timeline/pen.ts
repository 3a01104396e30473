import type { Interval } from "../data/model";
import { token } from "../ui/theme";
import type { Viewport } from "./viewport";

const FONT_SIZE = 11;

/** The strokes that the timeline's overlays share. Colours are names of the theme's variables. */
export class Pen {
  private readonly letterWidths = new Map<string, number>();
  private readonly hatches = new Map<string, CanvasPattern | null>();

  constructor(
    readonly ctx: CanvasRenderingContext2D,
    private readonly view: Viewport,
    ratio: number,
  ) {
    ctx.setTransform(ratio, 0, 0, ratio, 0, 0);
    ctx.font = `${FONT_SIZE}px ${token("sans")}`;
    ctx.textBaseline = "middle";
  }

  /** The left edge and width of what shows of an interval; a canvas is inexact far off screen. */
  across({ from, to }: Interval, least = 1): [number, number] {
    const left = Math.max(-4, this.view.xOf(from));
    return [left, Math.max(least, Math.min(this.view.width + 4, this.view.xOf(to)) - left)];
  }

  shows({ from, to }: Interval): boolean {
    return to >= this.view.from && from <= this.view.to;
  }

  rectangle(colour: string, x: number, y: number, width: number, height: number, alpha = 1): void {
    this.ctx.globalAlpha = alpha;
    this.ctx.fillStyle = token(colour);
    this.ctx.fillRect(x, y, width, height);
    this.ctx.globalAlpha = 1;
  }

  hatch(colour: string, x: number, y: number, width: number, height: number): void {
    if (!this.hatches.has(colour)) {
      const tile = new OffscreenCanvas(8, 8);
      const brush = tile.getContext("2d");
      if (!brush) return;
      brush.fillStyle = `${token(colour)}66`;
      for (let i = 0; i < 8; i++) brush.fillRect(i, 7 - i, 1, 1);
      this.hatches.set(colour, this.ctx.createPattern(tile, "repeat"));
    }
    this.ctx.fillStyle = this.hatches.get(colour) ?? token(colour);
    this.ctx.fillRect(x, y, width, height);
  }

  /** As much of it as fits in `room`, and how wide that is. Measuring letters is the quick way. */
  fit(text: string, room: number): [string, number] {
    let [kept, width] = ["", 0];
    for (const letter of text) {
      let step = this.letterWidths.get(letter);
      if (step === undefined)
        this.letterWidths.set(letter, (step = this.ctx.measureText(letter).width));
      if (width + step > room)
        return [kept.length < 4 ? "" : `${[...kept].slice(0, -2).join("")}…`, width];
      kept += letter;
      width += step;
    }
    return [kept, width];
  }

  text(colour: string, text: string, x: number, y: number, room = Infinity): void {
    const [kept] = this.fit(text, room);
    if (!kept) return;
    this.ctx.fillStyle = token(colour);
    this.ctx.fillText(kept, Math.round(x), Math.round(y + 0.5));
  }

  /** Text on a plate, readable over anything. Returns its width. */
  tag(colour: string, text: string, x: number, y: number): number {
    const width = this.fit(text, Infinity)[1] + 8;
    this.ctx.fillStyle = token(colour);
    this.ctx.beginPath();
    this.ctx.roundRect(x, y - 7, width, 14, 3);
    this.ctx.fill();
    this.text("card", text, x + 4, y);
    return width;
  }
}
