// One conversation, a page at a time.

import { get } from "./api.js";
import { clock, copyable, count, dayKey, dotted, h, isUndated, link, longDate, moment, number, partial } from "./dom.js";
import { badge, kindName, line, outcome, projectLink } from "./items.js";
import { marker, prose } from "./prose.js";

const LONG = { characters: 2500, lines: 30 };

/** A pasted log would bury the conversation, so long text starts folded. */
function foldable(element, text, open) {
  if (open || (text.length < LONG.characters && text.split("\n").length < LONG.lines)) return element;
  const click = ({ target }) => {
    target.textContent = element.classList.toggle("folded") ? "Show all" : "Show less";
    if (element.classList.contains("folded")) target.scrollIntoView({ block: "nearest" });
  };
  element.classList.add("folded");
  return [element, h("button.link", { click }, "Show all")];
}

function turn(item, mark, focused) {
  const { text } = item;
  if (item.kind === "command") {
    return h("div.step", outcome(item), h("div",
      foldable(h("code", mark(text)), text, focused),
      item.exit && h("span.exit", `exit ${item.exit}`),
      item.error && h("pre.error", mark(item.error))));
  }
  if (item.kind === "file") return h("div.step", h("span.sign.edit", { "aria-hidden": true }, "±"), h("code", mark(text)));
  const label = dotted(h("b", item.role === "user" ? "You" : kindName(item)), item.model, item.sha?.slice(0, 12), item.continued && "continued", clock(item.timestamp));
  const body = prose(text, mark, item.role === "user" || item.kind === "commit");
  if (item.role === "subagent" || item.role === "summary") {
    return h("details.aside", { open: focused ? "" : null }, h("summary", label, h("span.muted", ` — ${text.slice(0, 160)}`)), body);
  }
  return h(item.role === "user" ? "article.prompt" : "article.reply",
    h("p.label", label),
    item.role === "assistant" ? body : foldable(body, text, focused),
    item.files && h("ul.files", item.files.map((name) => h("li", h("code", name)))));
}

function pager({ page, pages }, params) {
  if (pages < 2) return null;
  const to = (number, label) =>
    h("a", { href: number >= 1 && number <= pages && number !== page ? link("read", { ...params, page: number }) : null }, label);
  return h("nav.pager", { "aria-label": "Pages" },
    to(1, "First"), to(page - 1, "Earlier"), h("span", `Page ${number(page)} of ${number(pages)}`), to(page + 1, "Later"), to(pages, "Last"));
}

export async function read(params) {
  const answer = await get("conversation", { ref: params.ref, page: params.page });
  const { conversation: about, items, commits, resume } = answer;
  const mark = marker((params.mark ?? "").split("\n"));
  const prompts = [];
  let today = answer.page === 1 && dayKey(new Date(about.start));
  const turns = items.map((item) => {
    const [date, focused] = [new Date(item.timestamp), item.id === answer.focus];
    const element = turn(item, mark, focused);
    if (focused && about.session) element.classList.add("focus");
    if (item.role === "user" && !item.continued) {
      element.tabIndex = -1;
      const click = () => (element.scrollIntoView(), element.focus({ preventScroll: true }));
      prompts.push(h("button.line", { click }, item.text.slice(0, 120)));
    }
    const newDay = today !== (today = dayKey(date)) && !isUndated(item.timestamp);
    return [newDay && h("p.divider", longDate(date)), element];
  });
  const day = isUndated(about.start) ? "" : dayKey(new Date(about.start));
  const panel = (title, body) => h("section", h("h2", title), body);
  return h("div.reader",
    h("div.intro",
      h("h1", about.session ? about.title : items[0].title ?? kindName(items[0])),
      h("p.meta", badge(about.source), dotted(
        projectLink(items[0].project),
        day ? h("a", { href: link("timeline", { from: day, to: day }), title: "The timeline of that day" }, moment(about.start)) : "undated",
        about.session && count(about.prompts, "prompt"),
        about.session && count(about.events, "event"))),
      partial(answer)),
    h("aside",
      resume && panel("Resume", copyable(resume)),
      commits.length && panel("Related commits", h("div.lines", commits.map(line))),
      prompts.length > 1 && panel(answer.pages > 1 ? "Prompts on this page" : "Prompts", h("div.lines.outline", prompts))),
    h("div.turns", pager(answer, params), turns, pager(answer, params)));
}
