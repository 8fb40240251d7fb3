// A neighbourhood drawn in the plane. The first point is the entity itself.

import { entityAddress, html, svg } from "./dom.js";

const [WIDTH, HEIGHT, MARGIN] = [640, 420, 34];
const [LETTER, LINE, LONGEST] = [6.4, 14, 28];

export function drawMap(points) {
  if (!points.length) return html("p", { class: "muted" }, "It has no vector in this space.");
  const [across, down] = [scale(points.map((p) => p.x), WIDTH), scale(points.map((p) => p.y), HEIGHT)];
  const placed = points.map((point) => ({ ...point, x: across(point.x), y: down(point.y) }));
  const taken = placed.map(({ x, y }) => ({ left: x - 4, right: x + 4, y }));
  const spokes = placed.slice(1, 6).map(({ x, y }) => svg("line", { x1: placed[0].x, y1: placed[0].y, x2: x, y2: y }));
  const dots = placed.map((point, index) =>
    svg(
      "a",
      { href: entityAddress(point.entity), class: index ? "" : "self" },
      svg("title", {}, point.name),
      svg("circle", { cx: point.x, cy: point.y, r: index ? 3 + 3 * Math.max(point.score, 0) : 7 }),
      label(point, taken, index === 0),
    ),
  );
  return svg("svg", { class: "map", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-label": "Map of neighbours" }, spokes, dots);
}

function scale(values, size) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  return (value) => (most > least ? MARGIN + ((size - 2 * MARGIN) * (value - least)) / (most - least) : size / 2);
}

/** The name in the first free place around its point. Where there is none, it shows on hover only. */
function label({ name, x, y }, taken, needed) {
  const letters = Array.from(name);
  const text = letters.length > LONGEST ? `${letters.slice(0, LONGEST - 1).join("")}…` : name;
  const width = LETTER * Math.min(letters.length, LONGEST);
  const beside = [0, -1, 1].flatMap((line) => [[x + 10, line], [x - 10 - width, line]]);
  const places = [...beside, [x - width / 2, -1], [x - width / 2, 1]]
    .map(([left, line]) => ({ left, right: left + width, y: y + line * LINE }))
    .filter((box) => box.left > 0 && box.right < WIDTH);
  const apart = (a, b) => a.right < b.left || b.right < a.left || Math.abs(a.y - b.y) >= LINE - 2;
  const box = places.find((place) => taken.every((other) => apart(place, other))) ?? (needed && places[0]);
  if (!box) return null;
  taken.push(box);
  const [at, anchor] = box.left > x ? [box.left, "start"] : box.right < x ? [box.right, "end"] : [x, "middle"];
  return svg("text", { x: at, y: box.y + 4, "text-anchor": anchor }, text);
}
