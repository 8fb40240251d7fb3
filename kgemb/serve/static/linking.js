// A text with its links marked, and the candidates of the chosen mention.

import { action, ask } from "./api.js";
import { bar, entityLink, find, html, measure, percent } from "./dom.js";

const OPEN_CANDIDATES = 2;

export const linkText = action((text) => ask("link", { explain: true }, { text: text.toWellFormed() }), showLinks);

function showLinks({ text, mentions }) {
  // The API counts code points, where a JavaScript string counts UTF-16 units.
  const points = Array.from(text);
  const pieces = [];
  let position = 0;
  for (const mention of mentions.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    if (mention.start < position) continue;
    pieces.push(points.slice(position, mention.start).join(""));
    pieces.push(mark(mention, points.slice(mention.start, mention.end).join("")));
    position = mention.end;
  }
  find("#marked").replaceChildren(...pieces, points.slice(position).join(""));
  const linked = mentions.filter((mention) => mention.entity !== null).length;
  find("#count").textContent = `${linked} linked, ${mentions.length - linked} not in the store`;
  find("#linked").hidden = false;
  find("#candidates").replaceChildren(html("p", { class: "muted" }, "No mention was found in this text."));
  find("#marked mark")?.click();
}

function mark(mention, text) {
  const choose = (event) => {
    event.preventDefault();
    find("#marked .chosen")?.classList.remove("chosen");
    event.currentTarget.classList.add("chosen");
    showCandidates(mention);
  };
  const attributes = {
    class: mention.entity === null ? "nil" : "",
    role: "button",
    tabindex: 0,
    title: `${mention.name ?? "Not in the store"}, ${percent(mention.confidence)}`,
    onclick: choose,
    onkeydown: (event) => ["Enter", " "].includes(event.key) && choose(event),
  };
  if (mention.name !== null && mention.name !== text) attributes["data-name"] = mention.name;
  return html("mark", attributes, text);
}

function showCandidates({ text, entity, name, confidence, ranking }) {
  // One scale for all candidates, so that their bars compare.
  const parts = ranking.flatMap((candidate) => Object.values(candidate.explanation.signals));
  const [least, most] = [Math.min(0, ...parts), Math.max(1, ...parts)];
  const place = (value) => (value - least) / (most - least);
  const answer = entity === null ? "not in the store" : entityLink(entity, name);
  find("#candidates").replaceChildren(
    html("h2", {}, `“${text}” → `, answer, " ", html("small", {}, `${percent(confidence)} sure`)),
    ...ranking.map((candidate, index) => candidateDetails(candidate, place, index < OPEN_CANDIDATES)),
  );
}

function candidateDetails({ entity, name, probability, explanation }, place, open) {
  const { signals, ...context } = explanation;
  const signed = (value) => (value < 0 ? "−" : "+") + Math.abs(value).toFixed(2);
  const bars = Object.entries(signals).map(([signal, part]) => measure(signal, bar(place(0), place(part)), signed(part)));
  const reasons = Object.entries(context)
    .filter(([, items]) => items.length)
    .map(([kind, items]) => html("p", { class: "reason" }, html("span", { class: "muted" }, `${kind} `), items.join(" · ")));
  return html(
    "details",
    open ? { open: "" } : {},
    html("summary", {}, measure(entityLink(entity, name), bar(0, probability), percent(probability))),
    html("div", { class: "signals" }, bars, reasons),
  );
}
