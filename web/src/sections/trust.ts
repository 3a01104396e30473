import type { Model, Repair } from "../data/model";
import { facts, h, type Child } from "../ui/dom";
import { count, percent, sentence } from "../ui/format";

const OPEN_DOUBTS = 3;

/** Empty for a page that has every event. */
export function summaryNote({ detail, from, to }: Model): string {
  if (detail === null) return "";
  const covered = detail.reduce((total, part) => total + part.to - part.from, 0);
  return (
    `This trace is too large for one page. The timeline has full detail for ` +
    `${percent(Math.min(1, covered / Math.max(1, to - from)))} of its time, around the ` +
    `worst frames, and a summary elsewhere. The figures are of the whole trace.`
  );
}

function fold(title: string, content: Child): HTMLElement {
  return h("details.fold", {}, h("summary", {}, title), content);
}

function list(items: string[]): HTMLElement {
  return h("ul", {}, ...items.map((item) => h("li", {}, sentence(item))));
}

function repairLine({ verb, isLoss, count: times, words, remedy }: Repair): HTMLElement {
  return h(
    "tr",
    {},
    h(isLoss ? "td.text.bad" : "td.text", {}, verb),
    h("td", {}, count(times)),
    h("td.text", {}, words, remedy && h("small", {}, remedy)),
  );
}

export function trustCard(model: Model): HTMLElement {
  const { losses, warnings, limits, clocks, repairs } = model.trust;
  const doubts = [...limits, ...warnings];
  const [level, title] = losses
    ? ["bad", "Events were lost"]
    : doubts.length > 0 || repairs.some(({ isLoss }) => isLoss)
      ? ["wary", "Usable, with limits"]
      : ["good", "This trace can be trusted"];
  const rest = doubts.slice(OPEN_DOUBTS);
  return h(
    `aside.card.trust.${level}`,
    {},
    h("h3", {}, title),
    h(
      "p.lines",
      {},
      losses ? losses.trim().split("\n").map(sentence).join("\n") : "The recording marks no gaps.",
    ),
    doubts.length > 0 && list(doubts.slice(0, OPEN_DOUBTS)),
    rest.length > 0 && fold(count(rest.length, "more warning"), list(rest)),
    model.detail && h("p", {}, summaryNote(model)),
    clocks && fold("Clocks", h("p.lines", {}, clocks.trim())),
    repairs.length > 0 &&
      fold(
        "Repairs and guesses",
        h("table.repairs", {}, h("tbody", {}, ...repairs.map(repairLine))),
      ),
    model.metadata.length > 0 &&
      fold("Machine and versions", facts(model.metadata.map(({ name, value }) => [name, value]))),
  );
}
