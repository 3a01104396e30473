import { button, fill, h, type Child } from "./dom";
import { count } from "./format";

export interface Column<Row> {
  title: string;
  /** Text sorts from A, and numbers from the greatest. */
  value: (row: Row) => number | string;
  cell: (row: Row) => Child;
  hint?: (row: Row) => string;
  isText?: boolean;
}

const PAGE = 100;

/** Sorts by a click on a heading. One row is chosen, by a click or by the arrow keys. */
export class SortableTable<Row> {
  readonly element: HTMLElement;
  private readonly headings: HTMLElement[];
  private readonly body = h("tbody");
  private readonly footer = h("div.table-footer");
  private rows: Row[] = [];
  private shown = PAGE;
  private chosen?: Row;
  private order?: { column: Column<Row>; sign: number };

  constructor(
    label: string,
    private readonly columns: Column<Row>[],
    private readonly onChoose: (row: Row) => void,
  ) {
    this.headings = columns.map((column) =>
      h(
        column.isText ? "th.text" : "th",
        { scope: "col" },
        h("button", { type: "button", onclick: () => this.sortBy(column) }, column.title),
      ),
    );
    const head = h("thead", {}, h("tr", {}, ...this.headings));
    const table = h("table", { "aria-label": label }, head, this.body);
    this.element = h("div.table", {}, table, this.footer);
  }

  /** Unless the chosen row is among them, it chooses the first, of those that it `prefers`. */
  show(rows: Row[], prefers: (row: Row) => boolean = () => true): void {
    this.rows = [...rows];
    this.shown = PAGE;
    this.render();
    if (rows.length === 0 || rows.some((row) => row === this.chosen)) return;
    this.choose(Math.max(0, this.rows.slice(0, PAGE).findIndex(prefers)));
  }

  sortBy(column: Column<Row>): void {
    const sign = this.order?.column === column ? -this.order.sign : column.isText ? 1 : -1;
    this.order = { column, sign };
    this.headings.forEach((heading, i) => {
      heading.ariaSort = this.columns[i] !== column ? null : sign > 0 ? "ascending" : "descending";
    });
    this.render();
    this.element.scrollTop = 0;
  }

  private sort(): void {
    if (!this.order) return;
    const { column, sign } = this.order;
    const collator = new Intl.Collator("en", { numeric: true });
    this.rows.sort((first, second) => {
      const [a, b] = [column.value(first), column.value(second)];
      return sign * (typeof a === "number" ? a - Number(b) : collator.compare(a, String(b)));
    });
  }

  private render(): void {
    this.sort();
    fill(
      this.body,
      this.rows.slice(0, this.shown).map((row, i) => this.line(row, i)),
    );
    this.mark();
    const rest = this.rows.length - this.shown;
    const more = (): void => {
      this.shown *= 3;
      this.render();
    };
    fill(this.footer, [
      this.rows.length === 0 && "Nothing matches.",
      rest > 0 && button(`Show more (${count(rest)} left)`, "Show more rows", more),
    ]);
  }

  private line(row: Row, index: number): HTMLElement {
    const onkeydown = (event: KeyboardEvent): void => {
      const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0, " ": 0 }[event.key];
      const next = step === undefined ? undefined : this.body.rows.item(index + step);
      if (!next) return;
      event.preventDefault();
      this.choose(next.sectionRowIndex);
      next.focus();
    };
    const cells = this.columns.map((column) =>
      h(column.isText ? "td.text" : "td", { title: column.hint?.(row) }, column.cell(row)),
    );
    return h("tr", { onclick: () => this.choose(index), onkeydown }, ...cells);
  }

  private choose(index: number): void {
    const row = (this.chosen = this.rows[index]);
    this.mark();
    this.onChoose(row);
  }

  /** Tab stops at one row only. */
  private mark(): void {
    const lines = Array.from(this.body.rows);
    const chosen = lines.findIndex((_, i) => this.rows[i] === this.chosen);
    lines.forEach((line, i) => {
      line.ariaCurrent = i === chosen ? "true" : null;
      line.tabIndex = i === Math.max(0, chosen) ? 0 : -1;
    });
  }
}
