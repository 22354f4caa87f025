// A drawing of a flower, from the words that describe it to a language model too.

const PETALS = {
  round: { count: 6, path: "M0 0C-16-10-12-26 0-26S16-10 0 0" },
  spiky: { count: 10, path: "M-6-6L0-29L6-6Z" },
  ruffled: { count: 5, path: "M0 0L-13-16q-3-8 5-6q1-8 8-3q7-5 8 3q8-2 5 6Z" },
  thin: { count: 16, path: "M0 0Q-4-27 0-27T0 0" },
};
const CENTRES = { dark: "#3b2412", pale: "#fff6d6", speckled: "#f1d27a" };

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
  made.append(...children);
  return made;
}

export function drawing(name) {
  const [, height, petals, centre] = name.match(/(\w+) flower with (\w+) petals and a (\w+)/);
  const y = height === "tall" ? 30 : 60;
  const { count, path } = PETALS[petals];
  const around = (n, make) => Array.from({ length: n }, (_, k) => make(`rotate(${(360 * k) / n})`));
  const head = shape(
    "g",
    { transform: `translate(40 ${y})`, stroke: "#7d3c73", "stroke-width": 0.8 },
    ...around(count, (transform) => shape("path", { d: path, fill: "#dda0d3", transform })),
    shape("circle", { r: 9, fill: CENTRES[centre] }),
    ...around(centre === "speckled" ? 6 : 0, (transform) =>
      shape("circle", { cy: 5, r: 1.3, fill: CENTRES.dark, transform }),
    ),
  );
  const stem = shape("path", { d: `M40 ${y}V100`, stroke: "#3f7d3a", "stroke-width": 3 });
  return shape("svg", { viewBox: "0 0 80 100", "aria-hidden": "true" }, stem, head);
}
