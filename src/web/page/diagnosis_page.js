// The file that `tenon diagnose --html` writes. The build joins this and its imports into one script.
import { h, mount } from "./dom.js";
import { counted, duration, panel } from "./figures.js";
import { findingList } from "./findings.js";
import { planView } from "./plan_view.js";

/** @type {import("./findings.js").Diagnosis} */
const diagnosed = JSON.parse(document.getElementById("diagnosis")?.textContent ?? "");
const { sql, rows, query_us: queryUs, plan } = diagnosed;

mount(document.body, () =>
  h(
    "main.panels.diagnosis",
    {},
    h("h1", {}, "Diagnosis"),
    panel(
      "Query",
      rows !== null && `${counted(rows, "row")} in ${duration(1000 * (queryUs ?? 0))}`,
      h("pre", { tabindex: 0 }, sql),
    ),
    panel("Findings", null, findingList(diagnosed)),
    plan && panel("Plan", counted(plan.workers, "worker"), planView(plan)),
  ),
);
