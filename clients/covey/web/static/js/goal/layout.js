// Places a plan's nodes in layers, left to right. Pure: boxes in, no DOM.

const MARGIN = 20;
const CARD = { narrowest: 116, widest: 200, height: 52, across: 32, down: 14 };
const DOT = { size: 12, pitch: 15, across: 7, rows: 30 };
/** A plan with more nodes than this is drawn as dots. */
const MOST_CARDS = 60;

/** Each node comes one layer after the last of its needs, near their average height. */
function layersOf(nodes) {
  const depths = new Map();
  const layers = [];
  const heights = new Map();
  for (const node of nodes) {
    const depth = node.needs.reduce(
      (deepest, need) => Math.max(deepest, (depths.get(need) ?? -1) + 1),
      0,
    );
    depths.set(node.id, depth);
    (layers[depth] ??= []).push(node);
  }
  const pull = ({ needs }) =>
    needs.reduce((sum, need) => sum + (heights.get(need) ?? 0), 0) / (needs.length || 1);
  return layers.map((layer) => {
    const ids = layer
      .map((node) => [pull(node), node.id])
      .sort((a, b) => a[0] - b[0])
      .map(([, id]) => id);
    ids.forEach((id, at) => heights.set(id, at - (ids.length - 1) / 2));
    return ids;
  });
}

export function arrange(nodes, room) {
  const layers = layersOf(nodes);
  const dense = nodes.length > MOST_CARDS;
  const boxes = new Map((dense ? dots : cards)(layers, room - 2 * MARGIN));
  let [width, height] = [0, 0];
  for (const box of boxes.values()) {
    [box.x, box.y] = [box.x + MARGIN, box.y + MARGIN];
    width = Math.max(width, box.x + box.width + MARGIN);
    height = Math.max(height, box.y + box.height + MARGIN);
  }
  return { boxes, dense, width, height };
}

function cards(layers, room) {
  const fitting = Math.floor((room + CARD.across) / layers.length) - CARD.across;
  const width = Math.min(CARD.widest, Math.max(CARD.narrowest, fitting));
  const tallest = Math.max(...layers.map((layer) => layer.length));
  return layers.flatMap((layer, column) =>
    layer.map((id, at) => {
      const y = (at + (tallest - layer.length) / 2) * (CARD.height + CARD.down);
      return [id, { x: column * (width + CARD.across), y, width, height: CARD.height }];
    }),
  );
}

/** A layer is a block of dots, and blocks wrap like words. */
function dots(layers, room) {
  const mostColumns = Math.max(1, Math.floor(room / DOT.pitch));
  let [left, top, bottom] = [0, 0, 0];
  return layers.flatMap((layer) => {
    const columns = Math.min(mostColumns, Math.ceil(layer.length / DOT.rows));
    const rows = Math.ceil(layer.length / columns);
    const width = columns * DOT.pitch;
    if (left && left + width > room) [left, top] = [0, bottom + DOT.across];
    const placed = layer.map((id, at) => {
      const x = left + Math.floor(at / rows) * DOT.pitch;
      const y = top + (at % rows) * DOT.pitch;
      return [id, { x, y, width: DOT.size, height: DOT.size }];
    });
    [left, bottom] = [left + width + DOT.across, Math.max(bottom, top + rows * DOT.pitch)];
    return placed;
  });
}

export function edge(from, to) {
  const [x1, y1, x2, y2] = [
    from.x + from.width,
    from.y + from.height / 2,
    to.x,
    to.y + to.height / 2,
  ];
  // It bends only in the last gap, so that a long one does not cut across the layers between.
  const bend = Math.max(x1, x2 - CARD.across);
  const middle = (bend + x2) / 2;
  return x2 > x1
    ? `M${x1} ${y1}H${bend}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}`
    : `M${x1} ${y1}L${x2} ${y2}`;
}

/** The nearest box in a direction, such as [1, 0] for right. */
export function neighbour(boxes, id, [dx, dy]) {
  const from = boxes.get(id);
  let [best, nearest] = [id, Infinity];
  for (const [other, box] of boxes) {
    const x = box.x - from.x;
    const y = box.y - from.y;
    const ahead = x * dx + y * dy;
    const aside = Math.abs(x * dy + y * dx);
    const distance = dx ? ahead * 1000 + aside : ahead + aside * 1000;
    if (ahead > 0 && distance < nearest) [best, nearest] = [other, distance];
  }
  return best;
}
