// The frame around the views. All state is in the address: `#/view?name=value`.

import { SignedOut, get, hasSession, health, post, signIn, signOut } from "./api.js";
import { byId, copyable, count, h, link, notice } from "./dom.js";
import { chosen, showFilters } from "./filters.js";
import { projects } from "./projects.js";
import { read } from "./reader.js";
import { search } from "./search.js";
import { sources } from "./sources.js";
import { timeline } from "./timeline.js";

const VIEWS = new Map(Object.entries({ timeline, search, read, projects, sources }));
const FILTERED = ["timeline", "search"];
const POLL_MS = 3000;
const TYPING_MS = 100;
const KEPT_VISITS = 10;

const main = document.querySelector("main");
const visits = new Map(); // So that Back returns to the same place in a long list.
let shown = null;
let latest = 0;
let overview = null;
let events = null;
let typing = 0;
let switches = 0;

function address() {
  const [, view, query] = /^(?:#\/(\w*))?\??(.*)/.exec(location.hash);
  const params = [...new URLSearchParams(view ? query : "")].filter(([, value]) => value);
  return { view: view || "timeline", params: Object.fromEntries(params) };
}

function signedOut(title = "Sign in with a link") {
  return notice(title, "Run this where Urchin runs, and open the link that it prints.", copyable("urchin token --link"));
}

async function build(view, params) {
  if (!hasSession()) throw new SignedOut();
  if (!VIEWS.has(view)) return notice("No such page", h("a", { href: link("timeline") }, "Go to the timeline"));
  const choices = FILTERED.includes(view) && (!overview || shown?.view !== view) && get("overview").then((answer) => (overview = answer));
  return (await Promise.all([VIEWS.get(view)(params), choices]))[0];
}

function frame(view, params) {
  const filtered = FILTERED.includes(view);
  for (const tab of document.querySelectorAll("[data-view]")) {
    tab.setAttribute("aria-current", tab.dataset.view === view && "page");
    if (filtered && FILTERED.includes(tab.dataset.view)) tab.href = link(tab.dataset.view, chosen(params));
  }
  byId("filters").hidden = !filtered || !overview?.sources.length;
  if (filtered && overview) showFilters(view, params, overview);
  if (!typing && view !== "read") byId("q").value = view === "search" ? params.q ?? "" : "";
}

function display(node, view, scroll) {
  const [focused, sameView] = [document.activeElement, shown?.view === view && FILTERED.includes(view)];
  main.replaceChildren(node);
  main.setAttribute("aria-busy", false);
  retitle();
  const again = focused.id && byId(focused.id);
  if (again && (sameView || again === byId("q"))) again.focus({ preventScroll: true });
  else if (shown) main.focus({ preventScroll: true });
  for (const wide of main.querySelectorAll(".scroll")) wide.scrollLeft = wide.scrollWidth;
  const target = main.querySelector(".focus mark") ?? main.querySelector(".focus");
  if (scroll === undefined && target) target.scrollIntoView({ block: "center" });
  else if (scroll !== undefined || focused.id !== "more") scrollTo(0, scroll ?? 0);
}

async function render({ refused, scroll } = {}) {
  const [ticket, { view, params }, kept] = [++latest, address(), visits.get(history.state)];
  if (shown) shown.scroll = scrollY;
  main.setAttribute("aria-busy", true);
  let [node, isPrivate] = [kept?.node, true];
  try {
    node ??= await build(view, params);
  } catch (error) {
    isPrivate = !(error instanceof SignedOut);
    const retry = h("button", { click: refresh }, "Try again");
    node = isPrivate ? notice("This could not be shown", error.message, retry) : signedOut(refused);
  }
  if (ticket !== latest) return;
  if (!isPrivate) forget();
  document.body.classList.toggle("signed-in", isPrivate);
  frame(view, params);
  display(node, view, kept?.scroll ?? scroll);
  if (!kept) byId("fresh").hidden = true;
  shown = kept ?? { view, node };
  if (kept || node.matches(".notice")) return;
  history.replaceState(history.state ?? Math.random(), "");
  visits.set(history.state, shown);
  if (visits.size > KEPT_VISITS) visits.delete(visits.keys().next().value);
}

function forget() {
  visits.clear();
  overview = null;
}

function refresh() {
  forget();
  return render({ scroll: shown?.view === "read" ? scrollY : 0 });
}

async function arrive() {
  const [, code] = /^#code=(.*)/.exec(location.hash) ?? [];
  if (code === undefined) return render();
  history.replaceState(null, "", link("timeline"));
  const refused = await signIn(code).catch(() => "This link has been used or has expired");
  return render({ refused });
}

function retitle() {
  const name = main.querySelector("h1")?.textContent.slice(0, 60);
  document.title = [!byId("banner").hidden && "Not recording", name, "Urchin"].filter(Boolean).join(" · ");
}

function showEphemeral(on) {
  byId("banner").hidden = !on;
  byId("ephemeral").setAttribute("aria-checked", on);
  retitle();
}

function complain(error) {
  byId("trouble").textContent = error?.message ?? "";
  byId("trouble").hidden = !error;
}

/** Another process may switch ephemeral mode or add events at any time. */
async function poll() {
  if (document.hidden) return;
  const known = switches;
  const now = await health().catch(complain);
  if (!now) return;
  complain(null);
  if (switches === known) showEphemeral(now.ephemeral);
  byId("total").textContent = `${count(now.events, "event")}, kept on this machine`;
  const before = events ?? now.events;
  events = now.events;
  if (before === events || !hasSession()) return;
  if (!before || events < before) refresh(); // What was erased should not stay on the screen.
  else byId("fresh").hidden = false;
}

async function switchEphemeral({ currentTarget: button }) {
  const action = button.getAttribute("aria-checked") === "true" ? "end" : "start";
  button.setAttribute("aria-busy", true);
  await post("ephemeral", { action }).then(({ ephemeral }) => showEphemeral(ephemeral), complain);
  switches++; // A poll that is under way has the old state.
  button.removeAttribute("aria-busy");
}

function find() {
  clearTimeout(typing);
  typing = 0;
  const { view, params } = address();
  const kept = FILTERED.includes(view) ? { ...chosen(params), mode: params.mode } : {};
  const target = link("search", { q: byId("q").value, ...kept });
  history[view === "search" ? "replaceState" : "pushState"](null, "", target);
  render();
}

/** `/` goes to the search box; the arrow keys step through its results. */
function keydown(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const stops = [byId("q"), ...main.querySelectorAll(".hit > a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const slash = event.key === "/" && !event.target.matches("input, select");
  const next = slash ? stops[0] : stops.includes(event.target) && stops[stops.indexOf(event.target) + step];
  if (event.key === "Enter" && event.target === stops[0]) find();
  if (!next) return;
  event.preventDefault();
  next.focus();
  if (slash) next.select();
}

byId("q").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(find, TYPING_MS);
};
byId("skip").onclick = () => main.focus();
byId("fresh").onclick = refresh;
byId("ephemeral").onclick = switchEphemeral;
byId("sign-out").onclick = () => signOut().catch(complain).then(refresh);
document.body.classList.toggle("signed-in", hasSession());
history.scrollRestoration = "manual";
addEventListener("hashchange", arrive);
addEventListener("keydown", keydown);
document.addEventListener("visibilitychange", poll);
setInterval(poll, POLL_MS);
poll().then(arrive);
