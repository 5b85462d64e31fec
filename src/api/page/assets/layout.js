// Lays a graph out as trees that grow to the right. Every link has a row to itself, so no two labels collide.

/**
 * Gives each entity a `column` and a `row`, and each link the entity that it leaves `from`, the one that it goes `to`
 * and its `row`. Links come in the order of a breadth-first walk, which also numbered the entities.
 */
export function layOut(entities, links) {
  const nodes = entities.map((entity) => ({ ...entity, column: 0, branches: [] }));
  const edges = links.map((link) => {
    const [from, to] = [nodes[Math.min(link.source, link.target)], nodes[Math.max(link.source, link.target)]];
    const edge = { ...link, from, to, forward: link.source <= link.target, reaches: to.column === 0 && from !== to };
    if (edge.reaches) to.column = from.column + 1;
    from.branches.push(edge);
    return edge;
  });

  let rows = 0;
  function place(node) {
    const byKey = [...Map.groupBy(node.branches, (edge) => edge.key).values()];
    const ordered = byKey.sort((a, b) => a.length - b.length).flat();
    for (const edge of ordered) edge.row = edge.reaches ? place(edge.to) : rows++;
    // A hub stays near the top, where it can be seen without scrolling.
    node.row = ordered.length ? Math.min((ordered[0].row + ordered.at(-1).row) / 2, ordered[0].row + 5) : rows++;
    return node.row;
  }
  nodes.filter((node) => node.column === 0).forEach(place);
  return { nodes, edges, rows, columns: Math.max(...edges.map((edge) => edge.from.column + 2), 1) };
}
