// A year of activity, one square a day.

import { count, dayKey, h, link, longDate, midnight, monthName, weekdayName } from "./dom.js";

const STEPS = { ArrowUp: -1, ArrowDown: 1, ArrowLeft: -7, ArrowRight: 7 };

function perDay(counts) {
  const days = new Map();
  let key;
  let end = 0;
  for (const [second, n] of counts) {
    if (second * 1000 >= end) {
      const date = new Date(second * 1000);
      [key, end] = [dayKey(date), +midnight(date, 1)];
    }
    days.set(key, (days.get(key) ?? 0) + n);
  }
  return days;
}

/** The dates of a calendar year, or else of the past year. */
function datesOf(year) {
  const last = year ? new Date(year, 11, 31) : new Date();
  const all = Array.from({ length: 366 }, (_, i) => midnight(last, i - 365));
  return year ? all.filter((date) => date.getFullYear() === +year) : all.slice(1);
}

/** Arrow keys move between days, so the whole calendar is one stop for Tab. */
function keydown(event) {
  const cells = [...event.currentTarget.querySelectorAll(".cell")];
  const next = event.key in STEPS && !event.altKey && cells[cells.indexOf(event.target) + STEPS[event.key]];
  if (!next) return;
  event.preventDefault();
  [event.target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
}

function place(element, column, row) {
  element.style.gridArea = `${row} / ${column}`;
  return element;
}

function grid(dates, totals, params) {
  const sorted = totals.filter(Boolean).sort((a, b) => a - b);
  const level = (n) => n && 1 + [0.25, 0.5, 0.75].filter((q) => n >= sorted[Math.floor(q * sorted.length)]).length;
  const lead = (dates[0].getDay() + 6) % 7;
  const keys = dates.map(dayKey);
  const stop = keys.includes(params.to) ? params.to : keys.at(-1);
  const parts = dates.map((date, i) => {
    const [key, column, row] = [keys[i], 2 + Math.floor((i + lead) / 7), 2 + ((i + lead) % 7)];
    const title = `${longDate(date)}: ${count(totals[i], "event")}`;
    const only = params.from === key && params.to === key;
    const outside = (params.from && key < params.from) || (params.to && key > params.to);
    const cell = h(outside ? "a.cell.outside" : "a.cell", {
      id: `day-${key}`,
      href: link("timeline", { ...params, from: !only && key, to: !only && key }),
      title,
      tabindex: key === stop ? 0 : -1,
      "data-level": level(totals[i]),
      "aria-current": only ? "date" : null,
    });
    return [
      place(cell, column, row),
      date.getDate() === 1 && column < 53 && place(h("span.month", monthName(date)), column, 1),
      i < 7 && [2, 4, 6].includes(row) && place(h("span.weekday", weekdayName(date)), 1, row),
    ];
  });
  return h("div.grid", { role: "group", "aria-label": "Days", keydown }, parts);
}

export function calendar(counts, params) {
  const days = perDay(counts);
  const years = [...new Set([...days.keys()].map((key) => key.slice(0, 4)))].reverse();
  const recent = datesOf().map(dayKey);
  const anchor = params.to ?? params.from ?? (recent.some((key) => days.has(key)) ? null : [...days.keys()].at(-1));
  const year = (/^[12]\d{3}$/.test(params.year) && params.year) || (anchor && !recent.includes(anchor) ? anchor.slice(0, 4) : "");
  const dates = datesOf(year);
  const totals = dates.map((date) => days.get(dayKey(date)) ?? 0);
  const total = totals.reduce((sum, n) => sum + n);
  const choice = (value, label) => {
    const href = link("timeline", { ...params, year: value, from: "", to: value && `${value}-12-31` });
    return h("a", { id: `year-${value}`, href, "aria-current": value === year ? "true" : null }, label);
  };
  return h("section.card.calendar", { "aria-label": "Activity" },
    h("div.heading",
      h("h2", count(total, "event"), h("span.muted", ` on ${count(totals.filter(Boolean).length, "day")}`)),
      h("div.choices", choice("", "Past year"), years.map((value) => choice(value, value)))),
    h("div.scroll", grid(dates, totals, params)));
}
