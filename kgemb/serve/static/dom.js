// Everything on the page is built here from text nodes, so no name or document is ever read as markup.

export const find = (selector) => document.querySelector(selector);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const entityAddress = (id) => `#entity=${encodeURIComponent(id)}`;

export const entityLink = (id, name, attributes = {}) =>
  html("a", { href: entityAddress(id), title: id, ...attributes }, name);

export const chips = (texts) => html("p", { class: "chips" }, texts.map((text) => html("span", { class: "chip" }, text)));

export const percent = (share) => `${(100 * share).toFixed(0)}%`;

/** A bar between two points of a track that runs from 0 to 1. */
export function bar(from, to) {
  const filled = html("span", { class: to < from ? "against" : "for" });
  filled.style.left = `${100 * Math.min(from, to)}%`;
  filled.style.width = `${100 * Math.abs(to - from)}%`;
  return html("span", { class: "bar" }, filled);
}

/** One line of a chart: a label, a bar and a figure. */
export const measure = (label, track, figure) =>
  html("div", { class: "measure" }, html("span", {}, label), track, html("span", { class: "figure" }, figure));
