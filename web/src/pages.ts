// What each kind of page is made of.
import { Focus } from "./data/focus";
import type { Diff } from "./data/model";
import type { Run } from "./data/run";
import { changesPanel } from "./sections/changes";
import { enginesPanel } from "./sections/engines";
import { FramesPanel } from "./sections/frames";
import { StatisticsPanel } from "./sections/statistics";
import { trustCard } from "./sections/trust";
import { headlineOf, streamFigures, verdictSection } from "./sections/verdict";
import { Timeline } from "./timeline/timeline";
import { facts, h, type Child } from "./ui/dom";
import { count, sentence } from "./ui/format";

export interface Page {
  title: string;
  sections: (HTMLElement | false)[];
  sides: Focus[];
}

function section(title: string, ...content: Child[]): HTMLElement {
  return h(
    "section",
    { id: title.toLowerCase(), "aria-label": title },
    h("h2", {}, title),
    ...content,
  );
}

function emptySection({ model }: Run): HTMLElement {
  return h(
    "section.empty",
    { id: "verdict", "aria-label": "Verdict" },
    h("h1", {}, "This trace is empty"),
    h("p.lede", {}, model.contents),
    (model.trust.losses !== "" || model.trust.warnings.length > 0) && trustCard(model),
  );
}

export function reportPage(run: Run): Page {
  const { model } = run;
  if (run.isEmpty) return { title: model.title, sections: [emptySection(run)], sides: [] };
  const focus = new Focus(run);
  const sections = [
    verdictSection(focus),
    model.streams.length > 0 && section("Frames", new FramesPanel(focus).element),
    section("Timeline", new Timeline(focus).element),
    model.series.length > 0 && section("Durations", new StatisticsPanel(focus).element),
    model.devices.length > 0 && section("Engines", enginesPanel(model)),
  ];
  return { title: model.title, sections, sides: [focus] };
}

/** A few late frames may prove nothing, but they are the news if no time has changed. */
function linesOf(runs: Run[], diff: Diff): string[] {
  const lines = diff.headline.trim().split("\n");
  const late = runs.map(({ model }) => model.streams.reduce((sum, stream) => sum + stream.late, 0));
  if (late[0] === late[1] || lines[0].includes("late frames")) return lines;
  const news = `Late frames went from ${count(late[0])} to ${count(late[1])}`;
  const hasChanged = diff.comparisons.some(({ verdict }) => /slower|faster/.test(verdict));
  return hasChanged || diff.gate !== "off" ? [...lines, news] : [news, ...lines];
}

const MOST_COMPARED_STREAMS = 6;

export function comparisonPage(runs: Run[], diff: Diff): Page {
  const sides = runs.map((run) => new Focus(run));
  const pair = (content: (focus: Focus) => Child[]): HTMLElement =>
    h(
      "div.pair",
      {},
      ...sides.map((focus, i) => {
        const name = h("p.side", {}, h("b", {}, i === 0 ? "Old" : "New"), focus.run.model.title);
        const parts = focus.run.isEmpty
          ? [h("p.card.placeholder", {}, "This trace is empty.")]
          : content(focus);
        return h("div.stack", {}, name, ...parts);
      }),
    );
  const streams = runs.flatMap((run) => run.model.streams);
  const topOf = (name: string): number =>
    Math.max(
      ...streams.filter((stream) => stream.name === name).map((stream) => stream.worst ?? 0),
    );
  const figures = ({ run: { model } }: Focus): Child[] => [
    h(
      "div.card.stream",
      {},
      h("h3", {}, headlineOf(model).text),
      ...model.streams
        .slice(0, MOST_COMPARED_STREAMS)
        .flatMap((stream) => [
          model.streams.length > 1 && h("p.note", {}, stream.name),
          streamFigures(stream),
        ]),
    ),
    trustCard(model),
  ];
  const listed = (values: string[]): string => values.join(", ") || "(not recorded)";

  const [headline, ...remarks] = linesOf(runs, diff);
  const verdict = h(
    "section",
    { id: "verdict", "aria-label": "Verdict" },
    h(diff.gate === "regression" ? "h1.bad" : "h1", {}, headline),
    ...[...remarks, ...diff.warnings].map((text) => h("p.lede", {}, sentence(text))),
    diff.versions.length > 0 &&
      facts(diff.versions.map((one) => [one.name, `${listed(one.old)} → ${listed(one.new)}`])),
    pair(figures),
  );
  const sections = [
    verdict,
    diff.comparisons.length > 0 && section("Changes", changesPanel(diff, sides)),
    streams.length > 0 &&
      section(
        "Frames",
        pair((focus) => [
          focus.run.model.streams.length > 0 && new FramesPanel(focus, topOf).element,
        ]),
      ),
    section(
      "Timeline",
      pair((focus) => [new Timeline(focus).element]),
    ),
    runs.some((run) => run.model.devices.length > 0) &&
      section(
        "Engines",
        pair(({ run }) => [enginesPanel(run.model)]),
      ),
  ];
  return { title: runs.map((run) => run.model.title).join(" → "), sections, sides };
}
