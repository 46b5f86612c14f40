// The health of each source.

import { get } from "./api.js";
import { ago, count, dotted, h, link, number } from "./dom.js";
import { badge } from "./items.js";

function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${number(Math.round(bytes / 1000 ** power))} ${["bytes", "kB", "MB", "GB"][power]}`;
}

function state(source) {
  if (source.error || source.silent) return h("span.state.bad", "Needs attention");
  if (!source.files) return h("span.state.muted", "No history found");
  return source.behind ? h("span.state.warn", `${size(source.behind)} to read`) : h("span.state.good", "Up to date");
}

function card(source) {
  const problem = ({ reason, count, remedy }) => h("p.problem", h("b", reason, count > 1 && ` (${number(count)} times)`), remedy);
  return h("li",
    h("div.heading", h("h2", badge(source.source)), state(source)),
    h("p.meta", dotted(
      source.files && count(source.files, source.source === "git" ? "repo" : "file"),
      source.bytes && size(source.bytes),
      source.last_event ? h("a", { href: link("timeline", { source: source.source }) }, `last event ${ago(source.last_event)}`) : "no events")),
    source.problems.map(problem),
    source.places.length && h("details",
      h("summary", `Looks in ${count(source.places.length, "place")}`),
      h("ul.files", source.places.map((place) => h("li", h("code", place))))));
}

export async function sources() {
  const answer = await get("sources");
  return h("div",
    h("div.intro", h("h1", "Sources"), h("p.meta", "Urchin only reads these. ", h("code", "urchin doctor"), " checks the rest.")),
    h("ol.sources", answer.sources.map(card)));
}
