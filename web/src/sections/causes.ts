import { NONE } from "../data/columns";
import type { Focus } from "../data/focus";
import { Status } from "../data/model";
import type { Cause, Run } from "../data/run";
import { button, h, link, type Child } from "../ui/dom";
import { duration, exactly, excess, withMicroSign } from "../ui/format";
import { tokenOfCause } from "../ui/theme";

const MOST_LINES = 5;

function colour(kind: string): string {
  return `--colour: var(--${tokenOfCause(kind)})`;
}

export function causeChip(kind: string): HTMLElement {
  return h("span.chip", { style: colour(kind) }, kind);
}

/** What matters most, and the rest as one, so that the times add up to the frame's. */
function mainCauses(run: Run, frame: number): Cause[] {
  const [dur, over] = [run.frames.dur[frame], run.frames.excess[frame]];
  const weight = (cause: Cause): number => Math.max(cause.dur, 10 * Math.abs(cause.excess));
  const all = run.causesOf(frame);
  const heaviest = [...all].sort((a, b) => weight(b) - weight(a)).slice(0, MOST_LINES);
  const shown = all.filter(
    (cause, i) => i === 0 || (heaviest.includes(cause) && weight(cause) > dur / 100),
  );
  const rest = {
    kind: "other",
    culprit: "everything else",
    evidence: "Everything else",
    dur,
    excess: over,
    origin: NONE,
  };
  for (const cause of shown) {
    rest.dur -= cause.dur;
    rest.excess -= cause.excess;
  }
  return rest.dur === 0 && rest.excess === 0 ? shown : [...shown, rest];
}

function typicalOf(cause: Cause): number {
  return Math.max(0, cause.dur - cause.excess);
}

function bars(run: Run, frame: number, causes: Cause[], isAlone: boolean): HTMLElement {
  const dur = run.frames.dur[frame];
  const typical = dur - run.frames.excess[frame];
  const deadline = run.frames.deadline[frame];
  const scale = Math.max(dur, typical, deadline < 2 * dur ? deadline : 0, 1);
  const bar = (name: string, total: number, timeOf: (cause: Cause) => number): Child[] => [
    h("span", {}, name),
    h(
      "div.bar",
      {},
      h(
        "div.bar-parts",
        { style: `width: ${(100 * total) / scale}%` },
        ...causes
          .filter((cause) => timeOf(cause) > 0)
          .map((cause) =>
            h("span", {
              class: cause === causes[0] ? "main" : undefined,
              style: `flex: ${timeOf(cause)}; ${colour(cause.kind)}`,
              title: `${cause.culprit}: ${duration(timeOf(cause))}`,
            }),
          ),
      ),
      deadline > 0 &&
        deadline <= scale &&
        h("span.bar-deadline", {
          style: `left: ${(100 * deadline) / scale}%`,
          title: `Deadline: ${duration(deadline)}`,
        }),
    ),
    h("span.number", { title: exactly(total) }, duration(total)),
  ];
  return h(
    "div.bars",
    {},
    ...bar("This frame", dur, (cause) => cause.dur),
    ...(isAlone ? [] : bar("Typical", typical, typicalOf)),
  );
}

function causeTable(focus: Focus, frame: number, causes: Cause[], isAlone: boolean): HTMLElement {
  const { frames } = focus.run;
  const line = (cause: Cause): HTMLElement =>
    h(
      "tr",
      {},
      h("td.text", {}, causeChip(cause.kind)),
      h(
        "td.text.wraps",
        {},
        cause.evidence,
        cause.origin !== NONE && " ",
        cause.origin !== NONE &&
          link(`Go to frame ${frames.number[cause.origin]}`, () => focus.chooseFrame(cause.origin)),
      ),
      h("td", { title: exactly(cause.dur) }, duration(cause.dur)),
      !isAlone && h("td", {}, typicalOf(cause) > 0 ? duration(typicalOf(cause)) : "–"),
      !isAlone &&
        h(
          cause.excess > frames.dur[frame] / 10 ? "td.bad" : "td",
          { title: exactly(cause.excess) },
          excess(cause.excess),
        ),
    );
  const head = h(
    "tr",
    {},
    h("th.text", { colspan: 2 }, "Cause"),
    ...(isAlone ? ["Time"] : ["Time", "Typical", "Excess"]).map((title) => h("th", {}, title)),
  );
  return h("table.causes", {}, h("thead", {}, head), h("tbody", {}, ...causes.map(line)));
}

function withoutCauses(run: Run, frame: number): string {
  const number = run.frames.number[frame];
  if (run.statusOf(frame) === Status.Dropped) return `Frame ${number} was dropped.`;
  if (!run.hasEnded(frame))
    return `Frame ${number} has no end in this trace, which goes on for ${duration(run.frames.dur[frame])}.`;
  return (
    `Frame ${number} took ${duration(run.frames.dur[frame])}. The page has no room for its causes; ` +
    `weft explain --frame ${number} gives them.`
  );
}

/** A frame against a typical one. */
export function describeFrame(focus: Focus, frame: number): Child[] {
  const { run } = focus;
  if (frame === NONE) return [h("p.placeholder", {}, "Click a frame to see where its time went.")];
  const finding = run.frames.finding[frame];
  const heading = h(
    "div.cause-heading",
    {},
    h("p", {}, finding === NONE ? withoutCauses(run, frame) : withMicroSign(run.text(finding))),
    button("Timeline ↓", "Show this frame on the timeline", () => {
      focus.chooseFrame(frame);
      focus.timelineWanted.send({});
    }),
  );
  if (finding === NONE || !run.hasEnded(frame)) return [heading];
  const causes = mainCauses(run, frame);
  // A stream's only frame has no typical one to be compared with.
  const stream = run.model.streams[run.frames.stream[frame]];
  const isAlone = stream.frames - stream.dropped - stream.incomplete === 1;
  return [heading, bars(run, frame, causes, isAlone), causeTable(focus, frame, causes, isAlone)];
}
