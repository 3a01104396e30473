import type { Model, Usage } from "../data/model";
import { h } from "../ui/dom";
import { count, duration, percent } from "../ui/format";

const MOST_ENGINES = 256;

function line({ name, utilisation, busy, runs }: Usage): HTMLElement {
  const share = utilisation ?? 0;
  return h(
    "tr",
    {},
    h("th.text", { scope: "row", title: name }, name),
    h("td.meter", {}, h("div", {}, h("span", { style: `width: ${100 * share}%` }))),
    h("td", {}, utilisation === null ? "–" : percent(share, 1)),
    h("td.faint", {}, `${duration(busy)} busy`),
    h("td.faint", {}, runs > 0 && count(runs, "run")),
  );
}

export function enginesPanel({ devices, watched, from, to }: Model): HTMLElement {
  const whole =
    watched < to - from
      ? `the ${duration(watched)} in which no events were lost`
      : `all ${duration(watched)}`;
  const cards = devices.map(({ name, utilisation, engines }) => {
    const busiest = [...engines].sort((a, b) => b.busy - a.busy).slice(0, MOST_ENGINES);
    const any =
      utilisation !== null && engines.length > 1
        ? `; some engine is busy for ${percent(utilisation, 1)}`
        : "";
    return h(
      "div.card",
      {},
      h(
        "div.toolbar",
        {},
        h("h3", {}, name || "Engines"),
        h("span.note", {}, `Shares of ${whole}${any}`),
      ),
      h("div.table", {}, h("table.engines", {}, h("tbody", {}, ...busiest.map(line)))),
      engines.length > busiest.length &&
        h("p.note", {}, `${count(engines.length - busiest.length)} more are less busy.`),
    );
  });
  return h("div.stack", {}, ...cards);
}
