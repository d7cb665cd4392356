"use strict";
const byId = (id) => document.getElementById(id);
const { title, when, nodes } = JSON.parse(byId("data").textContent);
const STATES = ["failed", "unreachable", "waiting", "drifted", "changed", "ok"];
// The kinds of finding, the worst first, with their headings.
const KINDS = { down: "down", failure: "failed", at_risk: "at risk", drift: "drift", warning: "warning" };

// Strings among the children become text nodes, and never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Pairs of a key and its values, the largest group first.
function grouped(pairs) {
  const groups = new Map();
  for (const [key, value] of pairs) (groups.get(key) ?? groups.set(key, []).get(key)).push(value);
  return [...groups].sort((a, b) => b[1].length - a[1].length);
}

const counted = (number) => `${number} node${number === 1 ? "" : "s"}`;
const few = (names) => names.slice(0, 12).join(", ") + (names[12] ? ` and ${names.length - 12} more` : "");

// One finding's id, on the nodes where it is of one kind.
function cause(kind, [id, cases]) {
  const stories = grouped(cases.map(({ node, summary }) => [summary, node.name]));
  const total = counted(new Set(cases.map(({ node }) => node)).size);
  const lines = stories.slice(0, 5).flatMap(([summary, names]) => [
    element("p", {}, summary),
    element("p", { className: "quiet" }, few(names)),
  ]);
  if (stories[5]) lines.push(element("p", {}, `and ${stories.length - 5} more accounts: search to see them`));
  const badge = element("mark", {}, KINDS[kind]);
  return element("article", { className: kind }, badge, element("b", {}, id), ` \u00b7 ${total}`, ...lines);
}

function causes(shown, kind) {
  const cases = shown.flatMap((node) =>
    node.findings.filter((finding) => finding[2] === kind).map(([id, summary]) => [id, { node, summary }]));
  return grouped(cases).map((group) => cause(kind, group));
}

function table([name, values]) {
  const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const rows = grouped(values.map((value) => [value, 1])).map(([value, ones]) => row("td", value, ones.length));
  return element("table", {}, row("th", name, ""), ...rows.slice(0, 12));
}

// The search and the filter are kept in the address, so that a view can be passed on.
const view = () => new URLSearchParams(location.hash.slice(1));

function change(name, value) {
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
  const articles = Object.keys(KINDS).flatMap((kind) => causes(shown, kind));
  byId("findings").replaceChildren(...(articles.length ? articles : ["None."]));
  byId("versions").replaceChildren(...grouped(shown.flatMap((node) => Object.entries(node.versions))).map(table));
}

for (const node of nodes) {
  node.text = [node.name, node.state, node.groups, node.findings, Object.values(node.versions)].join(" ").toLowerCase();
  const onclick = () => change("q", node.name);
  const isDown = node.impact === "down";
  const title = `${node.name}: ${node.state}${isDown ? ", down" : ""}`;
  node.cell = element("i", { className: isDown ? "down" : node.state, title, onclick });
}
for (const state of ["down", ...STATES]) {
  const number = nodes.filter((node) => isIn(node, state)).length;
  const onclick = () => change("state", view().get("state") === state ? "" : state);
  if (number) byId("search").before(element("button", { className: state, onclick }, `${number} ${state}`));
}
document.title = byId("title").textContent = title;
byId("search").oninput = (event) => change("q", event.target.value);
addEventListener("hashchange", show);
show();
