// Colours as they lie in an ImageData, one to a 32-bit word.
import { NONE } from "../data/columns";
import { Kind } from "../data/model";
import type { Run } from "../data/run";
import { token } from "../ui/theme";

const TINTS = 10;

/** The theme's colours are "#rrggbb", or "#rgb" once the bundler has shortened them. */
export function pixelOf(name: string): number {
  const digits = token(name).slice(1);
  const rgb = parseInt(digits.length === 3 ? digits.replace(/./g, "$&$&") : digits, 16);
  return (0xff000000 | ((rgb & 0xff) << 16) | (rgb & 0xff00) | (rgb >> 16)) >>> 0;
}

/** `share` of the way from one to the other. */
export function mix(from: number, to: number, share: number): number {
  const weight = (share * 256) | 0;
  const blend = (mask: number): number =>
    (((from & mask) * (256 - weight) + (to & mask) * weight) >>> 8) & mask;
  return (0xff000000 | blend(0xff00ff) | blend(0xff00)) >>> 0;
}

function hash(text: string): number {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  return value >>> 8;
}

const STATES = new Map([
  ["Running", "running"],
  ["Runnable", "runnable"],
  ["Preempted", "runnable"],
  ["Blocked", "cause-asleep"],
]);
const LEVELS = new Map([
  ["warning", "wary"],
  ["error", "late"],
  ["fatal", "late"],
]);

/** A name has one colour in every row and every report. Red is kept for what is late. */
export class Palette {
  readonly background = pixelOf("card");
  readonly ink = pixelOf("ink");
  private readonly late = pixelOf("late-tint");
  private readonly byLabel: Uint32Array;

  constructor(private readonly run: Run) {
    this.byLabel = new Uint32Array(run.tables.labels.kind.length);
  }

  of(span: number): number {
    const { run } = this;
    const label = run.spans.label[span];
    const kind: Kind = run.tables.labels.kind[label];
    const frame = run.spans.frame[span];
    if ((kind === Kind.Frame || kind === Kind.Turn) && frame !== NONE && run.isLate(frame))
      return this.late;
    return (this.byLabel[label] ||= pixelOf(this.tokenOf(label)));
  }

  private tokenOf(label: number): string {
    const { kind, name, category } = this.run.label(label);
    switch (kind) {
      case Kind.Frame:
      case Kind.Turn:
        return "frame";
      case Kind.State:
        return STATES.get(name) ?? "grid";
      case Kind.Interrupt:
      case Kind.Stall:
        return "runnable";
      case Kind.Log:
        return LEVELS.get(category) ?? "muted";
      case Kind.Instant:
      case Kind.KernelEvent:
        return "accent";
      default:
        return `tint-${hash(name) % TINTS}`;
    }
  }
}
