"use strict";
const byId = (id) => document.getElementById(id);
const { title, when, nodes } = JSON.parse(byId("data").textContent);
const STATES = ["failed", "unreachable", "waiting", "drifted", "changed", "ok"];
// The kinds of finding, the worst first, with their headings.
const KINDS = { down: "down", failure: "failed", at_risk: "at risk", drift: "drift", warning: "warning" };
const MAX_NAMES = 12;
const MAX_SUMMARIES = 5;
const MAX_VERSIONS = 12;

// Strings among the children become text nodes, and never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Groups [key, value] pairs into [key, values] pairs, with the largest group first.
function grouped(pairs) {
  const groups = new Map();
  for (const [key, value] of pairs) {
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(value);
  }
  return [...groups].sort((a, b) => b[1].length - a[1].length);
}

const counted = (number) => `${number} node${number === 1 ? "" : "s"}`;

function firstNames(names) {
  const listed = names.slice(0, MAX_NAMES).join(", ");
  return names.length > MAX_NAMES ? `${listed} and ${names.length - MAX_NAMES} more` : listed;
}

// The card for one finding's id, on the nodes where it is of one kind.
function findingCard(kind, [id, cases]) {
  const summaries = grouped(cases.map(({ node, summary }) => [summary, node.name]));
  const total = counted(new Set(cases.map(({ node }) => node)).size);
  const lines = summaries.slice(0, MAX_SUMMARIES).flatMap(([summary, names]) => [
    element("p", {}, summary),
    element("p", { className: "quiet" }, firstNames(names)),
  ]);
  const hidden = summaries.length - MAX_SUMMARIES;
  if (hidden > 0) lines.push(element("p", {}, `and ${hidden} more descriptions: search to see them`));
  const badge = element("mark", {}, KINDS[kind]);
  return element("article", { className: kind }, badge, element("b", {}, id), ` \u00b7 ${total}`, ...lines);
}

function findingCards(shown, kind) {
  const cases = shown.flatMap((node) =>
    node.findings.filter(([, , itsKind]) => itsKind === kind).map(([id, summary]) => [id, { node, summary }]));
  return grouped(cases).map((group) => findingCard(kind, group));
}

function versionTable([name, values]) {
  const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const rows = grouped(values.map((value) => [value, value])).map(([value, all]) => row("td", value, all.length));
  return element("table", {}, row("th", name, ""), ...rows.slice(0, MAX_VERSIONS));
}

// The search and the filter are kept in the address, so that a view can be passed on.
const view = () => new URLSearchParams(location.hash.slice(1));

function changeView(name, value) {
  const changed = view();
  changed.set(name, value);
  location.replace(`#${changed}`);
}

// Beside the states, the filter takes the impact "down".
const isIn = (node, filter) => node.state === filter || node.impact === filter;

function show() {
  const query = view().get("q") ?? "";
  const state = view().get("state");
  const words = query.toLowerCase().split(/\s+/);
  const shown = nodes.filter((node) => (!state || isIn(node, state)) && words.every((w) => node.text.includes(w)));
  if (document.activeElement !== byId("search")) byId("search").value = query;
  for (const button of document.querySelectorAll("nav button")) button.ariaPressed = button.className === state;
  byId("count").textContent = `${shown.length} of ${counted(nodes.length)}, checked ${when}`;
  byId("grid").className = shown.length > 1000 ? "dense" : "";
  byId("grid").replaceChildren(...shown.map((node) => node.cell));
  const articles = Object.keys(KINDS).flatMap((kind) => findingCards(shown, kind));
  byId("findings").replaceChildren(...(articles.length ? articles : ["None."]));
  byId("versions").replaceChildren(...grouped(shown.flatMap((node) => Object.entries(node.versions))).map(versionTable));
}

for (const node of nodes) {
  node.text = [node.name, node.state, node.groups, node.findings, Object.values(node.versions)].join(" ").toLowerCase();
  const onclick = () => changeView("q", node.name);
  const isDown = node.impact === "down";
  const title = `${node.name}: ${node.state}${isDown ? ", down" : ""}`;
  node.cell = element("i", { className: isDown ? "down" : node.state, title, onclick });
}
for (const state of ["down", ...STATES]) {
  const number = nodes.filter((node) => isIn(node, state)).length;
  const onclick = () => changeView("state", view().get("state") === state ? "" : state);
  if (number) byId("search").before(element("button", { className: state, onclick }, `${number} ${state}`));
}
document.title = byId("title").textContent = title;
byId("search").oninput = (event) => changeView("q", event.target.value);
addEventListener("hashchange", show);
show();
