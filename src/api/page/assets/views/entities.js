// The entities of a space and the relations between them.

import { get } from "../api.js";
import { html, styled, svg } from "../dom.js";
import { counted, number, shorten, spaceName } from "../format.js";
import { layOut } from "../layout.js";
import { empty, link, note, text, why } from "../parts.js";
import { NO_VIEW, leading } from "../state.js";

const NODE = { width: 148, height: 40 };
/** Between two columns, a link bends and then runs straight under its label. */
const [BEND, LABEL] = [36, 116];
const CORNER = 8;
const COLUMN = NODE.width + BEND + LABEL;
const ROW = 52;
const MARGIN = 12;

const left = (node) => MARGIN + node.column * COLUMN;
const middle = (item) => MARGIN + (item.row + 0.5) * ROW;
const centredOn = ({ name, type }) => ({ ...NO_VIEW, view: "entities", q: name, type });

/** A nested `svg` clips what a wide script makes too long. */
const clipped = (x, y, width, height, ...children) => svg("svg", { x, y, width, height }, children);

function drawNode(node, subject, isCentre) {
  const [name, x, y] = [node.name ?? spaceName(subject), left(node), middle(node) - NODE.height / 2];
  const kind = [node.name === null ? "subject" : (node.type ?? "other"), node.more && `+${number(node.more)} more`];
  const element = svg(
    "a",
    { class: isCentre ? "node centre" : "node", "aria-label": `Centre on ${name}` },
    svg("title", {}, name),
    svg("rect", { x, y, ...NODE, rx: 8 }),
    clipped(
      ...[x + 12, y, NODE.width - 18, NODE.height],
      svg("text", { y: 18 }, shorten(name, 19)),
      svg("text", { y: 32, class: "kind" }, kind.filter(Boolean).join(" · ")),
    ),
  );
  return leading(element, centredOn(node));
}

/** A path on from the present point: across to `x`, then up or down to `to`, ending in a turn to the left or right. */
function elbow(x, from, to, side) {
  const corner = Math.max(-CORNER, Math.min(CORNER, to - from));
  return `H${x}V${to - corner}q0 ${corner} ${side * CORNER} ${corner}`;
}

/** From the entity that was walked first. */
function course(edge) {
  const [x, y] = [left(edge.from) + NODE.width, middle(edge)];
  const start = `M${x} ${middle(edge.from)}${elbow(x + BEND / 2, middle(edge.from), y, 1)}`;
  if (edge.reaches) return `${start}H${left(edge.to)}`;
  // It leads to an entity that has a row already: in the next column, or back in this one.
  const [turn, end] = [x + BEND + LABEL - 16, middle(edge.to) + (y < middle(edge.to) ? -12 : 12)];
  const onward = edge.to.column > edge.from.column;
  return `${start}${elbow(turn, y, end, onward ? 1 : -1)}H${onward ? left(edge.to) : x}`;
}

/** Links share their first stretch, so the arrow is on the straight part, where it belongs to one alone. */
function drawEdge(edge, nodes, subject) {
  const name = (node) => node.name ?? spaceName(subject);
  const [source, target] = [nodes[edge.source], nodes[edge.target]];
  const words = `${name(source)} ${edge.key} ${name(target)}`;
  const [x, y] = [left(edge.from) + NODE.width + BEND, middle(edge)];
  const [tip, back] = edge.forward ? [x + LABEL - (edge.reaches ? 0 : 22), -7] : [x - 8, 7];
  const element = svg(
    "a",
    { class: edge.reaches ? "edge" : "edge across", "aria-label": words },
    svg("title", {}, words),
    svg("rect", { x, y: y - 20, width: LABEL, height: 30 }),
    svg("path", { d: course(edge) }),
    svg("polygon", { points: [tip, y, tip + back, y - 3.5, tip + back, y + 3.5] }),
    clipped(x, y - 20, LABEL - 4, 20, svg("text", { x: 2, y: 14 }, shorten(edge.key, 15))),
    !edge.reaches &&
      clipped(x, y, LABEL - 20, 18, svg("text", { x: 2, y: 13, class: "far" }, shorten(name(edge.to), 16))),
  );
  return leading(
    element,
    why({
      about: source.name,
      about_type: source.name && (source.type ?? "other"),
      key: edge.key,
      value: target.name ?? subject,
    }),
  );
}

function draw(entities, links, subject) {
  const { nodes, edges, rows, columns } = layOut(entities, links);
  const [width, height] = [2 * MARGIN + (columns - 1) * COLUMN + NODE.width, 2 * MARGIN + rows * ROW];
  const element = svg(
    "svg",
    { viewBox: [0, 0, width, height], role: "group", "aria-label": "Entity graph" },
    edges.map((edge) => drawEdge(edge, nodes, subject)),
    nodes.map((node, place) => drawNode(node, subject, place === 0)),
  );
  return styled(element, { width: `${width}px` });
}

export const entities = {
  title: "Entities",
  uses: ["q", "type", "at"],
  timed: true,
  search: { label: "Centre on an entity", live: true },
  async load({ subject, q, type, at }, signal) {
    const found = await get("entities", { subject, centre: q, centre_type: type, as_of: at }, signal);
    const { entities, links, total_entities, total_links } = found;
    if (!entities.length) return empty(`No entity ${q ? "has that name" : "is known"} ${at ? `as of ${at}` : "now"}`);
    const part = (count, total) => (count < total ? `${number(count)} of ` : "");
    const centre = entities[0].name;
    return [
      note(
        `${part(entities.length, total_entities)}${counted(total_entities, "entity", "entities")} and `,
        `${part(links.length, total_links)}${counted(total_links, "relation")}. `,
        "Choose an entity to centre on it, or a relation for its evidence. ",
        centre && link({ ...NO_VIEW, view: "timeline", q: centre }, {}, "Timeline of ", text(centre, 60)),
      ),
      html("div", { class: "card graph" }, draw(entities, links, subject)),
    ];
  },
};
