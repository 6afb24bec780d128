// The sentiment lab's sliders and histogram. The band follows the hand; the numbers follow Python.

function polarity(root, data) {
  const line = channel(data.id);
  const now = {};
  let [counts, rare] = [[], []];

  const readouts = make("div", root, { className: "readouts" });
  const shown = Object.fromEntries(
    ["accuracy", "words", "speed"].map((name) => {
      const cell = make("div", readouts);
      const value = make("strong", cell, { className: "score" });
      value.dataset.testid = `sentiment-${name}`;
      return [name, [value, make("div", cell, { className: "solo" })]];
    }),
  );
  const problem = make("div", root, { className: "problem", role: "alert" });
  const frame = make("div", root, { className: "picture short" });
  // Rare words can outnumber the rest many times over, so their bars may run off the top.
  const top = () => 1.05 * Math.max(1, Math.min(1.5 * Math.max(...counts) || Infinity, Math.max(...counts.map((count, bin) => count + rare[bin]))));
  const axes = () => [
    { title: "polarity, from negative to positive", low: -data.widest, high: data.widest },
    { title: "words", low: 0, high: top() },
  ];
  const plot = plotArea(frame, axes, (context, { x, y, guide, up }) => {
    const width = (2 * data.widest) / counts.length;
    const cutoff = Math.min(now.polarity_cutoff, data.widest);
    const bands = [[-data.widest, -cutoff, data.negative], [-cutoff, cutoff, data.neutral], [cutoff, data.widest, data.positive]];
    for (const [low, high, colour] of bands) {
      context.fillStyle = colour;
      counts.forEach((count, bin) => {
        const [left, right] = [Math.max(low, bin * width - data.widest), Math.min(high, (bin + 0.9) * width - data.widest)];
        if (right > left) context.fillRect(x(left), y(count), x(right) - x(left), y(0) - y(count));
      });
    }
    context.fillStyle = data.rare;
    rare.forEach((count, bin) => context.fillRect(x(bin * width - data.widest), y(counts[bin]), x(0.9 * width) - x(0), y(Math.min(up.high, counts[bin] + count)) - y(counts[bin])));
    for (const edge of [-cutoff, cutoff]) guide(edge, 0, edge, up.high);
  });
  const legend = make("div", root, { className: "note" });

  const sliders = data.sliders.map(({ name, title, help, stops }) => {
    const control = stopSlider(root, title, stops, stops.map(String), (value, final) => {
      now[name] = value;
      line.request({ ...now }, final);
      plot.redraw();
    });
    control.input.title = help;
    return [name, control];
  });

  line.listen((reply, isLatest) => {
    [counts, rare] = [reply.histogram, reply.rare];
    write(legend, reply.legend);
    problem.textContent = reply.problem ?? "";
    for (const [name, parts] of Object.entries(shown)) parts.forEach((part, at) => (part.textContent = reply[name]?.[at] ?? "–"));
    if (reply.settled && isLatest && !sliders.some(([, control]) => control.input.isHeld)) {
      for (const [name, control] of sliders) control.set((now[name] = reply.settled[name]), String(now[name]));
    }
    plot.redraw();
  });
  return plot;
}

export default function ({ data, parentElement }) {
  return mounted(parentElement, data, (root) => polarity(root, data));
}
