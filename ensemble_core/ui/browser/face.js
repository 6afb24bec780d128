// A 4 × 3 face to draw on, its weights to edit, and their products as Python computed them.

function face(root, data) {
  const line = channel(data.id);
  const grids = make("div", root, { className: "grids" });
  const grid = (title, cell) => {
    const box = make("div", grids);
    make("div", box, { className: "solo", textContent: title });
    const cells = make("div", box, { className: "grid" });
    return data.names.map((name) => cell(cells, name));
  };
  const report = () => {
    const lit = pixels.map((pixel) => Number(pixel.ariaPressed === "true")).join("");
    line.request({ face: lit, weights: weights.map((input) => input.exact) });
  };
  const pixels = grid("Pixels: click them", (cells, name) => {
    const pixel = make("button", cells, { className: "pixel", ariaLabel: `Pixel ${name}` });
    pixel.onclick = () => ((pixel.ariaPressed = pixel.ariaPressed !== "true"), report());
    return pixel;
  });
  const weights = grid("× weights: edit them", (cells, name) => {
    const input = make("input", cells, { type: "number", step: 0.1, ariaLabel: `Weight ${name}` });
    input.oninput = () => Number.isFinite(input.valueAsNumber) && ((input.exact = input.valueAsNumber), report());
    return input;
  });
  const products = grid("= products", (cells) => make("span", cells));

  line.listen((reply, isLatest) => {
    products.forEach((cell, at) => (cell.textContent = reply.products[at]));
    if (!isLatest) return;
    pixels.forEach((pixel, at) => (pixel.ariaPressed = reply.face[at] === "1"));
    weights.forEach((input, at) => {
      if (input.exact !== reply.weights[at]) input.value = Number((input.exact = reply.weights[at]).toFixed(1));
    });
  });
  return {};
}

export default function (component) {
  return selfWired(component, face);
}
