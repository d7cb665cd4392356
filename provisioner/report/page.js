"use strict";
const byId = (id) => document.getElementById(id);
const { title, when, nodes } = JSON.parse(byId("data").textContent);
const STATES = ["failed", "unreachable", "waiting", "drifted", "changed", "ok"];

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

function cause([id, cases]) {
  const stories = grouped(cases.map(({ node, summary }) => [summary, node.name]));
  const isWarning = cases.every(({ severity }) => severity === "warning");
  const total = counted(new Set(cases.map(({ node }) => node)).size) + (isWarning ? ", a warning" : "");
  const lines = stories.slice(0, 5).flatMap(([summary, names]) => [
    element("p", {}, summary),
    element("p", { className: "quiet" }, few(names)),
  ]);
  if (stories[5]) lines.push(element("p", {}, `and ${stories.length - 5} more accounts: search to see them`));
  const className = isWarning ? "" : cases[0].node.state;
  return element("article", { className }, element("b", {}, id), ` \u00b7 ${total}`, ...lines);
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

function show() {
  const query = view().get("q") ?? "";
  const state = view().get("state");
  const words = query.toLowerCase().split(/\s+/);
  const shown = nodes.filter((node) => (!state || node.state === state) && words.every((w) => node.text.includes(w)));
  if (document.activeElement !== byId("search")) byId("search").value = query;
  for (const button of document.querySelectorAll("nav button")) button.ariaPressed = button.className === state;
  byId("count").textContent = `${shown.length} of ${counted(nodes.length)}, checked ${when}`;
  byId("grid").className = shown.length > 1000 ? "dense" : "";
  byId("grid").replaceChildren(...shown.map((node) => node.cell));
  const cases = shown.flatMap((node) => node.findings.map(([id, summary, severity]) => [id, { node, summary, severity }]));
  byId("findings").replaceChildren(...(cases.length ? grouped(cases).map(cause) : ["None."]));
  byId("versions").replaceChildren(...grouped(shown.flatMap((node) => Object.entries(node.versions))).map(table));
}

for (const node of nodes) {
  node.text = [node.name, node.state, node.groups, node.findings, Object.values(node.versions)].join(" ").toLowerCase();
  const onclick = () => change("q", node.name);
  node.cell = element("i", { className: node.state, title: `${node.name}: ${node.state}`, onclick });
}
for (const state of STATES) {
  const number = nodes.filter((node) => node.state === state).length;
  const onclick = () => change("state", view().get("state") === state ? "" : state);
  if (number) byId("search").before(element("button", { className: state, onclick }, `${number} ${state}`));
}
document.title = byId("title").textContent = title;
byId("search").oninput = (event) => change("q", event.target.value);
addEventListener("hashchange", show);
show();
