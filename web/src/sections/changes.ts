import type { Focus } from "../data/focus";
import { Kind, type Comparison, type Diff, type Estimate, type Series } from "../data/model";
import type { Run } from "../data/run";
import { choices, h } from "../ui/dom";
import { change, count, duration, excess } from "../ui/format";
import { SortableTable, type Column } from "../ui/table";
import { SeriesPlot } from "./series_plot";

const VERDICTS: Record<string, string> = {
  slower_or_machine: "slower, or the machine",
  faster_or_machine: "faster, or the machine",
  too_few: "too few samples",
};

function toneOf({ verdict }: Comparison): string {
  return { slower: "bad", faster: "good" }[verdict] ?? "faint";
}

/** The confidence interval, on a scale where `reach` is the edge. */
function whisker(row: Comparison, { value, low, high }: Estimate, reach: number): HTMLElement {
  const at = (share: number): number => 50 + 50 * Math.max(-1, Math.min(1, share / reach));
  const style = `--low: ${at(low)}%; --value: ${at(value)}%; --high: ${at(high)}%`;
  return h(`span.estimate.${toneOf(row)}`, {}, change(value), h("span.whisker", { style }));
}

function columnsFor(rows: Comparison[]): Column<Comparison>[] {
  const reach = Math.min(
    1,
    Math.max(0.1, ...rows.map((row) => 1.3 * Math.abs(row.own_change?.value ?? 0))),
  );
  const time = (title: string, side: "old" | "new"): Column<Comparison> => ({
    title,
    value: (row) => row[side].time_ns ?? -1,
    cell: (row) => (row[side].time_ns === null ? "–" : duration(row[side].time_ns)),
    hint: (row) => count(row[side].count, "sample"),
  });
  const verdictOf = (row: Comparison): string =>
    row.regression ? "regression" : (VERDICTS[row.verdict] ?? row.verdict);
  return [
    {
      title: "What",
      isText: true,
      value: (row) => row.subject,
      cell: (row) => h("span.name", {}, h("span", {}, row.subject)),
      hint: (row) => row.subject,
    },
    time("Old", "old"),
    time("New", "new"),
    {
      title: "Change",
      value: (row) => row.change_ns?.value ?? 0,
      cell: (row) => row.change_ns && excess(row.change_ns.value),
    },
    {
      title: "Measured",
      value: (row) => row.change?.value ?? 0,
      cell: (row) => row.change && change(row.change.value),
    },
    {
      title: "Without the machine",
      value: (row) => row.own_change?.value ?? 0,
      cell: (row) => row.own_change && whisker(row, row.own_change, reach),
      hint: ({ own_change: own }) => (own ? `${change(own.low)} to ${change(own.high)}` : ""),
    },
    {
      title: "Verdict",
      isText: true,
      value: verdictOf,
      cell: (row) => h(`span.${toneOf(row)}`, {}, verdictOf(row)),
    },
  ];
}

function seriesFor(run: Run, row: Comparison): Series | undefined {
  if (row.measure.startsWith("frame")) return undefined;
  const isTask = ["execution", "task_total", "queue", "completion"].includes(row.measure);
  return run.model.series.find((series) => {
    const { kind, name, category } = run.label(series.label);
    return name === row.name && (isTask ? kind === Kind.Task : category === row.category);
  });
}

/** Every comparison of `weft diff`, and the chosen one's durations in both runs. */
export function changesPanel(diff: Diff, sides: Focus[]): HTMLElement {
  const plots = sides.map((focus) => new SeriesPlot(focus));
  const pair = h("div.pair", { hidden: "" }, ...plots.map((plot) => plot.element));
  const table = new SortableTable("Changes", columnsFor(diff.comparisons), (row) => {
    const both = sides.map(({ run }) => seriesFor(run, row));
    pair.hidden = both.every((series) => series === undefined);
    const top = Math.max(...both.map((series) => series?.max ?? 0));
    plots.forEach((plot, i) => plot.show(both[i], undefined, top));
  });
  const changed = diff.comparisons.filter(
    ({ verdict }) => verdict !== "same" && verdict !== "too_few",
  );
  const weight = (row: Comparison): number => (row.change ? (row.new.time_ns ?? 0) : -1);
  const longestFirst = [...diff.comparisons].sort((a, b) => weight(b) - weight(a));
  const lists = [changed, longestFirst];
  const filter = choices(
    "Rows",
    [`Changed (${count(changed.length)})`, `All (${count(diff.comparisons.length)})`],
    (index) => table.show(lists[index]),
  );
  const first = changed.length > 0 ? 0 : 1;
  filter.press(first);
  table.show(lists[first], (row) => first === 0 || !row.measure.startsWith("frame"));
  const rest = diff.compared - diff.comparisons.length;
  return h(
    "div.card.changes",
    {},
    h(
      "div.toolbar",
      {},
      filter.element,
      rest > 0 && h("span.note", {}, `${count(rest)} more did not fit; --json lists all`),
    ),
    table.element,
    h(
      "p.note",
      {},
      "Times are a frame's worth, without what is nested in them unless they say “all of”. The plots show whole runs.",
    ),
    pair,
  );
}
