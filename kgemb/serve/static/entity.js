// An entity's page: what it is, its map, its facts and its neighbours in each space.

import { action, ask } from "./api.js";
import { bar, chips, entityLink, find, html, measure, percent } from "./dom.js";
import { drawMap } from "./map.js";

const KINDS = { fact: "Facts", type: "Types", pattern: "Patterns" };

export const showEntity = action(load, (page) => find("#entity").replaceChildren(...page));

async function load(id) {
  find("#entity").replaceChildren();
  const [entity, { spaces }] = await Promise.all([ask("entity", { id }), ask("info")]);
  const [completions, ...maps] = await Promise.all([
    ask("complete", { id, k: 6 }),
    ...spaces.map((space) => ask("map", { id, space })),
  ]);
  const views = spaces.map((space, index) => [space, maps[index]]).filter(([, points]) => points.length);
  const known = Object.keys(KINDS).map((kind) => knownCard(kind, completions.filter((item) => item.kind === kind)));
  return [
    heading(entity),
    html("div", { class: "columns" }, mapCard(views), known),
    html("div", { class: "grid" }, views.map(neighborCard)),
  ];
}

function heading({ id, name, aliases, types, description }) {
  return html(
    "section",
    {},
    html("h1", {}, name, " ", id !== name && html("small", {}, id)),
    chips(types.slice(0, 12)),
    html("p", { dir: "auto" }, description),
    aliases.length > 0 && html("p", { class: "muted" }, `Also known as ${aliases.slice(0, 12).join(" · ")}`),
  );
}

function mapCard(views) {
  const drawing = html("div", {}, drawMap(views[0]?.[1] ?? []));
  const redraw = (event) => drawing.replaceChildren(drawMap(views[event.target.selectedIndex][1]));
  const choice = html("select", { "aria-label": "Space", onchange: redraw }, views.map(([space]) => html("option", {}, space)));
  return html("section", { class: "card" }, html("h2", {}, "Neighbourhood ", views.length > 0 && choice), drawing);
}

function neighborCard([space, points]) {
  const line = ({ entity, name, score }) => measure(entityLink(entity, name), bar(0, Math.max(score, 0)), score.toFixed(2));
  return html("section", { class: "card neighbors" }, html("h2", {}, "Nearest ", html("small", {}, space)), points.slice(1, 9).map(line));
}

function knownCard(kind, items) {
  if (!items.length) return null;
  const line = ({ name, entity, entity_name, reverse, seen, score }) => {
    const other = entity !== null && entityLink(entity, entity_name);
    const said = !other ? [name] : reverse ? [other, ` ${name} X`] : [`X ${name} `, other];
    const status = seen ? "seen" : `inferred ${percent(score)}`;
    return html("li", {}, html("span", {}, said), html("span", { class: seen ? "chip" : "chip inferred" }, status));
  };
  return html("section", { class: "card" }, html("h2", {}, KINDS[kind]), html("ul", { class: "known" }, items.map(line)));
}
