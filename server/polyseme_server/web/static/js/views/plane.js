// Vectors on a plane, and labels that keep out of each other's way.

const ROUNDS = 60; // of power iteration
const GAP = 2; // px between labels

export const dot = (one, other) => one.reduce((sum, value, at) => sum + value * other[at], 0);

export function unit(vector) {
  const length = Math.sqrt(dot(vector, vector)) || 1;
  return vector.map((value) => value / length);
}

const combined = (vectors, weights) =>
  vectors[0].map((_, at) =>
    vectors.reduce((sum, vector, row) => sum + weights[row] * vector[at], 0),
  );

/** Gives `project(vector)`: its [x, y] along the two principal components of the vectors. */
export function principalPlane(vectors) {
  const mean = combined(
    vectors,
    vectors.map(() => 1 / vectors.length),
  );
  const centered = (vector) => combined([vector, mean], [1, -1]);
  let rows = vectors.map(centered);
  const axes = [0, 1].map(() => {
    let axis = rows[0]; // so that the first vector lies to the left and on top
    for (let round = 0; round < ROUNDS; round++) {
      axis = unit(
        combined(
          rows,
          rows.map((row) => dot(row, axis)),
        ),
      );
    }
    rows = rows.map((row) => combined([row, axis], [1, -dot(row, axis)]));
    return axis;
  });
  return (vector) => axes.map((axis) => -dot(centered(vector), axis));
}

/** The points, stretched to fill 0 to 1 each way. */
export function stretched(points) {
  const spans = [0, 1].map((axis) => {
    const values = points.map((point) => point[axis]);
    return [Math.min(...values), Math.max(...values)];
  });
  return points.map((point) =>
    spans.map(([low, high], axis) => (high > low ? (point[axis] - low) / (high - low) : 0.5)),
  );
}

/** For boxes {x, y, width, height} by their centers, in order: the nearest free place for each. */
export function spreadOut(boxes, area, taken = []) {
  const placed = [...taken];
  const overlaps = (one, other) =>
    Math.abs(one.x - other.x) < (one.width + other.width) / 2 + GAP &&
    Math.abs(one.y - other.y) < (one.height + other.height) / 2 + GAP;
  const isInside = ({ x, y, width, height }) =>
    Math.min(x, area.width - x) >= width / 2 && Math.min(y, area.height - y) >= height / 2;
  for (const box of boxes) {
    let place = box;
    for (let turn = 0; turn < 4000; turn++) {
      const [radius, angle] = [5 * Math.sqrt(turn), 2.4 * turn]; // a sunflower's spiral
      const tried = {
        ...box,
        x: box.x + radius * Math.cos(angle),
        y: box.y + radius * Math.sin(angle),
      };
      if (!isInside(tried) || placed.some((other) => overlaps(tried, other))) continue;
      place = tried;
      break;
    }
    placed.push(place);
  }
  return placed.slice(taken.length);
}
