"use strict";
const byId = (id) => document.getElementById(id);
const { title, when, nodes, gpuRows } = JSON.parse(byId("data").textContent);
const STATES = ["failed", "unreachable", "waiting", "drifted", "changed", "ok"];
// The kinds of finding, the worst first, with their headings.
const KINDS = { down: "down", failure: "failed", at_risk: "at risk", drift: "drift", warning: "warning" };
const GPU_COLUMNS = ["Address", "Model", "Serial", "Link", "NVLinks", "ECC", "Power limit", "VBIOS", "Findings"];
// The styles of a GPU's row, the worst first.
const GPU_STYLES = ["down", "at_risk", "drift", "noted", ""];
const MAX_GPU_NODES = 10;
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

// A summary's first line, the nodes that have it, and the further lines of the first of them.
function summaryLines([headline, cases], isOpen) {
  const names = [...new Set(cases.map(({ node }) => node.name))];
  const withEvidence = cases.find(({ evidence }) => evidence);
  const lines = [element("p", {}, headline), element("p", { className: "quiet" }, firstNames(names))];
  if (!withEvidence) return lines;
  const { node } = withEvidence;
  const own = cases.filter((each) => each.node === node).map(({ evidence }) => element("p", {}, evidence));
  const hint = names.length > 1 ? ". Search for another node to see its own" : "";
  return [...lines, element("details", { open: isOpen }, element("summary", {}, `Evidence on ${node.name}${hint}`), ...own)];
}

// The card for one finding's id, on the nodes where it is of one kind.
function findingCard(kind, [id, cases]) {
  const summaries = grouped(cases.map((each) => [each.headline, each]));
  const number = new Set(cases.map(({ node }) => node)).size;
  // No search could narrow down the summaries of one node.
  const listed = number === 1 ? summaries : summaries.slice(0, MAX_SUMMARIES);
  const lines = listed.flatMap((summary) => summaryLines(summary, number === 1));
  const hidden = summaries.length - listed.length;
  if (hidden > 0) lines.push(element("p", {}, `and ${hidden} more descriptions: search to see them`));
  const badge = element("mark", {}, KINDS[kind]);
  return element("article", { className: kind }, badge, element("b", {}, id), ` \u00b7 ${counted(number)}`, ...lines);
}

function findingCards(shown, kind) {
  const cases = shown.flatMap((node) =>
    node.findings.filter(([, , itsKind]) => itsKind === kind).map(([id, summary]) => {
      const [headline, ...evidence] = summary.split("\n");
      return [id, { node, headline, evidence: evidence.join("\n") }];
    }));
  return grouped(cases).map((group) => findingCard(kind, group));
}

const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

function gpuRow([number, serial]) {
  const [className, address, model, ...rest] = gpuRows[number];
  const cells = [address, model, serial, ...rest].map((cell) => cell || "\u2013");
  return Object.assign(row("td", ...cells), { className });
}

function gpusOfNode(node) {
  const heading = element("th", { colSpan: GPU_COLUMNS.length, scope: "rowgroup" }, node.name, " ", element("small", {}, node.condition));
  return element("tbody", {}, element("tr", {}, heading), ...node.gpus.map(gpuRow));
}

// The nodes with the worst GPUs. Any other is a search or a click away.
function gpuTable(shown) {
  const listed = shown.filter((node) => node.gpus.length).sort((a, b) => a.rank - b.rank);
  if (!listed.length) return ["None seen."];
  const head = element("thead", {}, row("th", ...GPU_COLUMNS));
  const table = element("table", {}, head, ...listed.slice(0, MAX_GPU_NODES).map(gpusOfNode));
  const hidden = listed.length - MAX_GPU_NODES;
  if (hidden <= 0) return [table];
  return [table, element("p", { className: "quiet" }, `and ${counted(hidden)} more: click a node, or search, to see its GPUs`)];
}

function versionTable([name, values]) {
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

// A node's whole name finds it alone, although gpu1 is also a part of gpu10.
function matching(query) {
  const named = nodes.filter((node) => node.name === query.trim());
  const words = query.toLowerCase().split(/\s+/);
  return named.length ? named : nodes.filter((node) => words.every((word) => node.text.includes(word)));
}

function show() {
  const query = view().get("q") ?? "";
  const state = view().get("state");
  const shown = matching(query).filter((node) => !state || isIn(node, state));
  if (document.activeElement !== byId("search")) byId("search").value = query;
  for (const button of document.querySelectorAll("nav button")) button.ariaPressed = button.className === state;
  byId("count").textContent = `${shown.length} of ${counted(nodes.length)}, checked ${when}`;
  byId("grid").className = shown.length > 1000 ? "dense" : "";
  byId("grid").replaceChildren(...shown.map((node) => node.cell));
  const articles = Object.keys(KINDS).flatMap((kind) => findingCards(shown, kind));
  byId("findings").replaceChildren(...(articles.length ? articles : ["None."]));
  byId("gpus").replaceChildren(...gpuTable(shown));
  byId("versions").replaceChildren(...grouped(shown.flatMap((node) => Object.entries(node.versions))).map(versionTable));
}

const gpuRowTexts = gpuRows.map((cells) => cells.slice(1).join(" "));
for (const node of nodes) {
  const gpus = node.gpus.map(([number, serial]) => `${serial} ${gpuRowTexts[number]}`);
  node.text = [node.name, node.state, node.groups, node.findings, Object.values(node.versions), gpus].join(" ").toLowerCase();
  node.rank = Math.min(GPU_STYLES.length, ...node.gpus.map(([number]) => GPU_STYLES.indexOf(gpuRows[number][0])));
  const onclick = () => changeView("q", node.name);
  const isDown = node.impact === "down";
  node.condition = `${node.state}${isDown ? ", down" : ""}`;
  const title = `${node.name}: ${node.condition}`;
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
