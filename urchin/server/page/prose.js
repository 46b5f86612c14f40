// The Markdown that models write, as elements. Links, images and HTML stay plain text.

import { h } from "./dom.js";

const FENCE = /^\s*(`{3,}|~{3,})([^`]*)$/;
const HEADING = /^#{1,6} (.*)/;
const BULLET = /^( *)([-*+]|\d{1,3}[.)]) (.*)/;

/** A function that turns text into nodes, with these phrases marked. */
export function marker(phrases) {
  const escaped = phrases.filter(Boolean).map((phrase) => phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!escaped.length) return (text) => text;
  const pattern = new RegExp(`(${escaped.join("|")})`, "iu");
  return (text) => text.split(pattern).map((part, i) => (i % 2 ? h("mark", part) : part));
}

function inline(text, mark) {
  return text.split(/(`[^`\n]+`|\*\*[^*\s][^*\n]*\*\*)/).map((part, i) => {
    if (i % 2 === 0) return mark(part);
    return part[0] === "`" ? h("code", mark(part.slice(1, -1))) : h("strong", inline(part.slice(2, -2), mark));
  });
}

function table(text, mark) {
  const [head, rule, ...rows] = text.split("\n");
  // An escaped bar, or no rule under the heading: showing it as typed loses nothing.
  if (!/^[-|: ]+$/.test(rule ?? "") || text.includes("\\|")) return h("pre", mark(text));
  const cells = (row) => row.trim().replace(/^\||\|$/g, "").split("|");
  const tr = (tag) => (row) => h("tr", cells(row).map((cell) => h(tag, inline(cell.trim(), mark))));
  return h("table", tr("th")(head), rows.map(tr("td")));
}

/** With `typed`, only code blocks are set apart: a person's `#` or `*` is rarely Markdown. */
export function prose(text, mark, typed = false) {
  const lines = text.split("\n");
  const blocks = [];
  let at = 0;
  const take = (belongs) => {
    const start = at;
    while (at < lines.length && belongs(lines[at])) at++;
    return lines.slice(start, at).join("\n");
  };
  const isRow = (line) => line.startsWith("|");
  const isPlain = (line) => !FENCE.test(line) && (typed || (line.trim() && !isRow(line) && !HEADING.test(line) && !BULLET.test(line)));
  while (at < lines.length) {
    let match;
    if (isPlain(lines[at])) {
      const paragraph = take(isPlain).replace(/^\n+/, "").trimEnd();
      blocks.push(paragraph && h("p", typed ? mark(paragraph) : inline(paragraph, mark)));
    } else if (isRow(lines[at])) {
      blocks.push(table(take(isRow), mark));
    } else if ((match = FENCE.exec(lines[at++]))) {
      const code = take((line) => !line.trimStart().startsWith(match[1]));
      blocks.push(h("pre", { "data-language": match[2].trim() || null }, mark(code)));
      at++;
    } else if ((match = HEADING.exec(lines[at - 1]))) {
      blocks.push(h("p", h("strong", inline(match[1], mark))));
    } else if ((match = BULLET.exec(lines[at - 1]))) {
      const sign = match[2].length > 1 ? match[2] : "•";
      blocks.push(h(match[1] ? "p.bullet.inner" : "p.bullet", h("span", sign), h("span", inline(match[3], mark))));
    }
  }
  return h("div.prose", blocks);
}
