import type { Focus } from "../data/focus";
import type { Finding, Model, Stream } from "../data/model";
import { h } from "../ui/dom";
import { count, duration, percent, withMicroSign } from "../ui/format";
import { causeChip } from "./causes";
import { trustCard } from "./trust";

const OPEN_STREAMS = 3;
const OPEN_FINDINGS = 3;
const MOST_STREAMS = 200;

export function headlineOf({ streams, unitNoun }: Model): { text: string; isBad: boolean } {
  const sum = (key: "frames" | "late" | "missed" | "dropped" | "unended"): number =>
    streams.reduce((total, stream) => total + stream[key], 0);
  const all = count(sum("frames"), unitNoun);
  const deadlines = new Set(streams.map((stream) => stream.deadline));
  const only = deadlines.size === 1 ? streams[0].deadline : null;
  const missed = only === null ? "missed a deadline" : `missed the ${duration(only)} deadline`;
  const were = (some: number): string => (some === 1 ? "was" : "were");

  const faults: [number, string][] = [
    [sum("late"), sum("missed") === sum("late") ? missed : `${were(sum("late"))} late`],
    [sum("dropped"), `${were(sum("dropped"))} dropped`],
    [sum("unended"), "never ended"],
  ];
  const clauses = faults
    .filter(([some]) => some > 0)
    .map(([some, fault], i) => `${count(some)} ${i === 0 ? `of ${all} ` : ""}${fault}`);
  if (clauses.length > 0) return { text: clauses.join(", and "), isBad: true };

  const none = sum("frames") === 1 ? `No ${unitNoun}` : `None of ${all}`;
  const hasEnded = streams.some((stream) => stream.typical !== null);
  const fault = !hasEnded ? "ended" : deadlines.has(null) ? "stands out as late" : missed;
  return {
    text: sum("frames") === 0 ? "This trace has no frames to judge" : `${none} ${fault}`,
    isBad: false,
  };
}

export function streamFigures(stream: Stream): HTMLElement {
  const figure = (name: string, value: string, isBad = false): HTMLElement =>
    h(isBad ? "div.bad" : "div", {}, h("dt", {}, name), h("dd", {}, value));
  const time = (name: string, ns: number | null): HTMLElement | false =>
    ns !== null && figure(name, duration(ns), ns > (stream.deadline ?? Infinity));
  const hasDeadline = stream.deadline !== null || stream.missed > 0;
  const ended = stream.frames - stream.incomplete;
  const share = stream.late > 0 ? `, ${percent(stream.late / ended, 1)}` : "";
  return h(
    "dl.figures",
    {},
    figure("frames", count(stream.frames)),
    stream.typical !== null &&
      figure(
        (hasDeadline ? "missed" : "over 1.5 × typical") + share,
        count(stream.late),
        stream.late > 0,
      ),
    stream.missedByLateStart > 0 &&
      figure("only by starting late", count(stream.missedByLateStart), true),
    stream.dropped > 0 && figure("dropped", count(stream.dropped), true),
    stream.incomplete > 0 && figure("incomplete", count(stream.incomplete), stream.unended > 0),
    time(stream.isSaturated ? "typical, less queueing" : "typical", stream.typical),
    time("p99", stream.p99),
    time("worst", stream.worst),
    time("deadline", stream.deadline),
  );
}

/** The first few, and the others behind a fold. */
function folded(items: HTMLElement[], open: number, noun: string): HTMLElement[] {
  if (items.length <= open + 1) return items;
  const summary = h("summary", {}, count(items.length - open, `more ${noun}`));
  return [...items.slice(0, open), h("details.fold", {}, summary, ...items.slice(open))];
}

function findingButton(focus: Focus, finding: Finding): HTMLElement {
  const onclick = (): void => {
    focus.chooseFrame(finding.frame);
    document.getElementById("frames")?.scrollIntoView();
  };
  return h(
    "button.finding",
    { type: "button", onclick },
    causeChip(finding.kind),
    h(
      "span.finding-text",
      {},
      withMicroSign(finding.text),
      finding.repeats && h("small", {}, finding.repeats),
    ),
    h("span.finding-count", {}, finding.frames > 0 && count(finding.frames, "frame")),
  );
}

function streamCard(focus: Focus, stream: Stream): HTMLElement {
  const findings = stream.findings.map((finding) => findingButton(focus, finding));
  const unnamed = stream.findings.reduce(
    (rest, finding) => rest - finding.frames,
    stream.late + stream.dropped + stream.unended,
  );
  return h(
    "article.card.stream",
    {},
    h("h3", {}, stream.name),
    streamFigures(stream),
    ...folded(findings, OPEN_FINDINGS, "cause"),
    unnamed > 0 &&
      h("p.note", {}, `${count(unnamed, "other late frame")} can be picked in the plot.`),
    stream.limit && h("p.note", {}, stream.limit),
  );
}

export function verdictSection(focus: Focus): HTMLElement {
  const { model } = focus.run;
  const { text, isBad } = headlineOf(model);
  const streams = [...model.streams].sort((a, b) => b.late - a.late).slice(0, MOST_STREAMS);
  return h(
    "section",
    { id: "verdict", "aria-label": "Verdict" },
    h(isBad ? "h1.bad" : "h1", {}, text),
    h("p.lede", {}, model.contents.replace(/^Trace: /, "")),
    model.unitNote && h("p.lede", {}, model.unitNote),
    h(
      "div.verdict",
      {},
      streams.length > 0 &&
        h(
          "div.stack",
          {},
          ...folded(
            streams.map((one) => streamCard(focus, one)),
            OPEN_STREAMS,
            "stream",
          ),
        ),
      trustCard(model),
    ),
  );
}
