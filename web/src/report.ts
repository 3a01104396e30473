import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/base.css";
import "./styles/sections.css";
import "./styles/timeline.css";

import { load } from "./data/load";
import { comparisonPage, reportPage } from "./pages";
import { h } from "./ui/dom";
import { followSystemTheme, themeButton } from "./ui/theme";

async function show(): Promise<void> {
  const { runs, diff } = await load();
  const page = diff ? comparisonPage(runs, diff) : reportPage(runs[0]);
  const sections = page.sections.filter((section) => section !== false);
  const links = sections.map((section) => h("a", { href: `#${section.id}` }, section.ariaLabel));
  document.title = `${page.title} · Weft`;
  document.body.append(
    h(
      "header",
      {},
      h("span.logo", {}, "weft"),
      h("span.title", { title: page.title }, page.title),
      h("nav", { "aria-label": "Sections" }, ...(links.length > 1 ? links : [])),
      themeButton(),
    ),
    h("main", {}, ...sections),
  );
  for (const focus of page.sides) focus.chooseFirstFinding();
}

followSystemTheme();
show().catch((error: unknown) => {
  const advice = "The file may be cut short, or the browser older than 2023.";
  document.body.append(
    h(
      "main",
      {},
      h(
        "section.empty",
        {},
        h("h1", {}, "This report cannot be shown"),
        h("p.lede", {}, `${advice} ${String(error)}`),
      ),
    ),
  );
});
