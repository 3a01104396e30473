// For `weft open --perfetto`: shows the Perfetto UI, and posts it the trace once it answers, as
// https://perfetto.dev/docs/visualization/embedding-the-ui describes. The trace stays in the browser.
import { h } from "./ui/dom";

const PATIENCE_MS = 10_000;

async function handOver(): Promise<void> {
  const { ui, title } = (await (await fetch("handover.json")).json()) as {
    ui: string;
    title: string;
  };
  const { origin } = new URL(ui);
  document.title = `${title} · Perfetto`;
  const frame = h("iframe", {
    src: ui,
    title: "Perfetto",
    allow: "clipboard-write",
    style: "position: fixed; inset: 0; width: 100%; height: 100%; border: 0",
  });
  const notice = h(
    "p",
    {
      style:
        "position: fixed; inset: 0 0 auto; margin: 0; padding: 1em; background: #fe9; font: 15px system-ui",
    },
    `${ui} does not answer. Without --perfetto, weft open needs no network. `,
    h("a", { href: "trace.pftrace", download: "" }, "Save the trace"),
  );
  document.body.append(frame);

  const buffer = await (await fetch("trace.pftrace")).arrayBuffer();
  const pings = setInterval(() => frame.contentWindow?.postMessage("PING", "*"), 100);
  const patience = setTimeout(() => document.body.append(notice), PATIENCE_MS);
  await new Promise((resolve) => {
    addEventListener("message", (event) => {
      if (event.origin === origin && event.data === "PONG") resolve(event);
    });
  });
  clearInterval(pings);
  clearTimeout(patience);
  notice.remove();
  frame.contentWindow?.postMessage({ perfetto: { buffer, title } }, origin, [buffer]);
  frame.focus();
}

handOver().catch((error: unknown) =>
  document.body.replaceChildren(`The handover failed: ${String(error)}`),
);
