import type { Focus } from "../data/focus";
import { Kind, type Series } from "../data/model";
import { countOver, hasEveryRun } from "../data/series";
import { choices, h } from "../ui/dom";
import { count, duration, exactly, parseDuration, roundDuration } from "../ui/format";
import { SortableTable, type Column } from "../ui/table";
import { SeriesPlot } from "./series_plot";

const KINDS = new Map([
  [Kind.Task, { one: "node", all: "Nodes and tasks" }],
  [Kind.Target, { one: "target", all: "Targets and engines" }],
  [Kind.Operator, { one: "operator", all: "Operators and custom events" }],
  [Kind.Scope, { one: "scope", all: "Scopes" }],
]);

/** A table of durations by name, and the plot of its chosen row. */
export class StatisticsPanel {
  readonly element: HTMLElement;
  private readonly plot: SeriesPlot;
  private readonly table: SortableTable<Series>;
  private threshold: number;
  private recounted?: Map<Series, number>;
  private chosen?: Series;
  private kind?: Kind;
  private words = "";

  constructor(private readonly focus: Focus) {
    const { model } = focus.run;
    this.threshold = model.threshold;
    this.plot = new SeriesPlot(focus);
    const columns = this.columns();
    this.table = new SortableTable("Durations by name", columns, (series) => {
      this.plot.show((this.chosen = series), this.threshold);
    });
    this.table.sortBy(columns[3]);
    const rest = model.seriesInAll - model.series.length;
    this.element = h(
      "div.card.statistics",
      {},
      this.plot.element,
      this.toolbar(),
      this.table.element,
      rest > 0 &&
        h(
          "p.note",
          {},
          `${count(rest, "more name")} with less time did not fit; weft summary --json lists all.`,
        ),
    );
    this.refresh();
  }

  private columns(): Column<Series>[] {
    const { run } = this.focus;
    const label = (series: Series): ReturnType<typeof run.label> => run.label(series.label);
    const kindOf = (series: Series): string => KINDS.get(label(series).kind)?.one ?? "";
    const over = (series: Series): number => this.recounted?.get(series) ?? series.over;
    const time = (
      title: string,
      key: "total" | "min" | "mean" | "p50" | "p99" | "max",
    ): Column<Series> => ({
      title,
      value: (series) => series[key] ?? 0,
      cell: ({ [key]: ns }) => (ns === null ? "–" : duration(ns)),
      hint: ({ [key]: ns }) => (ns === null ? "None has an end" : exactly(ns)),
    });
    return [
      {
        title: "Name",
        isText: true,
        value: (series) => label(series).name,
        cell: (series) =>
          h(
            "span.name",
            {},
            h("span", {}, label(series).name || "(unnamed)"),
            h("small", {}, label(series).category !== kindOf(series) && label(series).category),
            series.incomplete > 0 && h("small", {}, `and ${count(series.incomplete)} with no end`),
          ),
        hint: (series) => label(series).name,
      },
      { title: "Kind", isText: true, value: kindOf, cell: kindOf },
      { title: "Count", value: (series) => series.count, cell: (series) => count(series.count) },
      time("Total", "total"),
      time("Min", "min"),
      time("Mean", "mean"),
      time("p50", "p50"),
      time("p99", "p99"),
      time("Max", "max"),
      {
        title: "Over",
        value: over,
        cell: (series) => h(over(series) > 0 ? "span.bad" : "span.faint", {}, count(over(series))),
      },
    ];
  }

  private toolbar(): HTMLElement {
    const { run } = this.focus;
    const present = new Set(run.model.series.map((series) => run.label(series.label).kind));
    const kinds = [...KINDS].filter(([kind]) => present.has(kind));
    const filter = h("input", {
      type: "search",
      placeholder: "Filter names",
      "aria-label": "Filter names",
      oninput: () => {
        this.words = filter.value.trim().toLowerCase();
        this.refresh();
      },
    });
    const chooseKind = (index: number): void => {
      this.kind = index === 0 ? undefined : kinds[index - 1][0];
      this.refresh();
    };
    return h(
      "div.toolbar",
      {},
      filter,
      kinds.length > 1 &&
        choices("Kind", ["All", ...kinds.map(([, names]) => names.all)], chooseKind).element,
      h("label.note.pushed", {}, "Threshold ", this.thresholdInput()),
    );
  }

  private thresholdInput(): HTMLElement {
    const input = h("input.short", {
      value: roundDuration(this.threshold),
      title: "Such as 33 ms or 250 us",
    });
    if (!hasEveryRun(this.focus.run)) {
      input.disabled = true;
      input.title = "This page does not hold every run; weft convert --threshold sets another";
    }
    input.addEventListener("input", () => {
      const threshold = parseDuration(input.value);
      input.ariaInvalid = String(threshold === undefined);
      if (threshold === undefined) return;
      this.threshold = threshold;
      this.recounted = countOver(this.focus.run, threshold);
      this.refresh();
      this.plot.show(this.chosen, threshold);
    });
    return input;
  }

  private refresh(): void {
    const { run } = this.focus;
    this.table.show(
      run.model.series.filter((series) => {
        const { kind, name, category } = run.label(series.label);
        return (
          (this.kind ?? kind) === kind && `${name}\n${category}`.toLowerCase().includes(this.words)
        );
      }),
      (series) => series.count > 2,
    );
  }
}
