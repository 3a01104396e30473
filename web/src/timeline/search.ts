import { firstAtLeast, NONE } from "../data/columns";
import { Kind } from "../data/model";
import type { Run } from "../data/run";

/** Finds text in names, categories and arguments, in any letter case; or "frame 12". */
export class Search {
  /** Those whose own names match, from the top. */
  rows: number[] = [];
  /** For each span, how many before it match. */
  private matchesBefore?: Uint32Array;
  private lowerCase?: string[];

  constructor(private readonly run: Run) {}

  get isActive(): boolean {
    return this.matchesBefore !== undefined;
  }

  get total(): number {
    return this.matchesBefore?.at(-1) ?? 0;
  }

  find(query: string): void {
    const words = query.trim().toLowerCase();
    this.matchesBefore = undefined;
    this.rows = [];
    if (words === "") return;
    const { run } = this;
    const { groups, rows } = run.model;
    this.rows = groups
      .flatMap((group) => group.rows)
      .filter((row) => `${rows[row].name} ${rows[row].note}`.toLowerCase().includes(words));
    const { labels, spans, args, frames } = run.tables;
    this.lowerCase ??= run.model.strings.map((text) => text.toLowerCase());
    const number = Number(/^frame\s+(-?\d+)$/.exec(words)?.[1]);
    const namesFrame = frames.number.includes(number);
    const has = this.lowerCase.map((text) => !namesFrame && text.includes(words));
    const inLabel = Array.from(labels.name, (name, i) => has[name] || has[labels.category[i]]);
    const isFrame = (span: number): boolean =>
      frames.number[spans.frame[span]] === number && run.kindOf(span) === Kind.Frame;

    const before = (this.matchesBefore = new Uint32Array(spans.label.length + 1));
    for (let span = 0; span < spans.label.length; span++) {
      let matches = inLabel[spans.label[span]] || (namesFrame && isFrame(span));
      for (let arg = run.argOffsets[span]; !matches && arg < run.argOffsets[span + 1]; arg++) {
        matches = args.isText[arg] === 1 && has[args.value[arg]];
      }
      before[span + 1] = before[span] + (matches ? 1 : 0);
    }
    // Whoever looks for a row wants to see what is on it, unfaded.
    if (this.total === 0 && this.rows.length > 0) this.matchesBefore = undefined;
  }

  /** The first match in [first, last), or NONE. Without a search, every span is one. */
  firstIn(first: number, last: number): number {
    const before = this.matchesBefore;
    if (!before) return first;
    if (before[last] === before[first]) return NONE;
    return firstAtLeast(before, before[first] + 1, first, last + 1) - 1;
  }

  /** The match that follows or precedes a span in time, round the ends; and its rank from 1. */
  step(
    from: { ts: number; span: number },
    direction: 1 | -1,
  ): { span: number; rank: number } | undefined {
    const before = this.matchesBefore;
    if (!before || this.total === 0) return undefined;
    const { starts } = this.run;
    const order = (span: number, ts: number, other: number): number =>
      direction * (starts[span] - ts || span - other);
    let [next, first, ahead] = [NONE, NONE, 0];
    for (let span = 0; span < starts.length; span++) {
      if (before[span + 1] === before[span]) continue;
      if (first === NONE || order(span, starts[first], first) < 0) first = span;
      if (order(span, from.ts, from.span) <= 0) continue;
      ahead++;
      if (next === NONE || order(span, starts[next], next) < 0) next = span;
    }
    if (next === NONE) [next, ahead] = [first, this.total];
    return { span: next, rank: direction > 0 ? this.total - ahead + 1 : ahead };
  }
}
