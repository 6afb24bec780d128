// A Plotly figure that is updated in place. Streamlit's own chart is rebuilt on every change,
// which takes three times as long and flickers. During a drag it gets only the numbers that differ,
// or mixes them itself from each member's.

function plotly(address) {
  return (window.ensembleLabPlotly ??= new Promise((resolve, reject) => {
    const onerror = () => ((window.ensembleLabPlotly = null), reject(new Error("Plotly did not load.")));
    make("script", document.head, { src: address, onload: () => resolve(window.Plotly), onerror });
  }));
}

function setAt(figure, path, value) {
  path.slice(0, -1).reduce((node, key) => (node[key] ??= {}), figure)[path.at(-1)] = value;
}

function unpacked(parts) {
  return parts?.map(([path, isSingle, numbers]) => [path, isSingle, floats(numbers)]);
}

function mixed(parts, shares) {
  return parts.map(([path, isSingle, numbers]) => {
    const length = numbers.length / shares.length;
    const sums = Array.from({ length }, (_, at) => shares.reduce((sum, share, member) => sum + share * numbers[member * length + at], 0));
    return [path, isSingle ? sums[0] : sums];
  });
}

// Plotly takes two frames or more over a waterfall. During a drag its marks are painted here instead.
function sketchWaterfall(canvas, frame, { data: [bars, totals], layout }, style) {
  const [width, height, zoom] = [frame.clientWidth, frame.clientHeight, devicePixelRatio];
  if (canvas.width !== Math.round(width * zoom)) canvas.width = Math.round(width * zoom);
  if (canvas.height !== Math.round(height * zoom)) canvas.height = Math.round(height * zoom);
  const { _size: box, yaxis } = frame._fullLayout;
  const [low, high] = layout.xaxis.range;
  const x = (value) => box.l + ((value - low) / (high - low)) * box.w;
  const y = (row) => box.t + yaxis.l2p(row);
  const isShare = bars.texttemplate.includes("%}");
  const label = (value, digits) => (isShare ? `${(100 * value).toFixed(digits - 2)}%` : value.toLocaleString("en", Math.abs(value) >= 1000 && digits > 3 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits }));
  const [ink, [lowers, raises]] = [style.getPropertyValue("--st-text-color"), layout.meta.waterfall];
  const context = canvas.getContext("2d");
  context.setTransform(zoom, 0, 0, zoom, 0, 0);
  context.clearRect(0, 0, width, height);
  Object.assign(context, { font: `13px ${style.fontFamily}`, textBaseline: "middle" });
  const fill = (colour, ...sides) => ((context.fillStyle = colour), context.fillRect(...sides));
  const say = (text, across, down, textAlign) => Object.assign(context, { textAlign, fillStyle: ink }).fillText(text, across, down);
  for (const [at, text] of roundTicks(low, high, box.w / 70)) {
    fill("rgba(138,143,152,0.25)", x(at), box.t, 1, box.h);
    say(isShare ? `${Number((100 * at).toPrecision(6))}%` : text, x(at), box.t + box.h + 13, "center");
  }
  const [sizes, starts, step] = [bars.x, bars.base, y(1) - y(0)];
  sizes.forEach((size, at) => {
    const [from, to] = [x(starts[at]), x(starts[at] + size)];
    fill(totals.marker.color[0], from, y(at), 1, step);
    fill(size < 0 ? lowers : raises, from, y(at + 0.6), to - from, 0.8 * step);
    say(`${size < 0 ? "" : "+"}${label(size, 3)}`, to + (size < 0 ? -4 : 4), y(at + 1), size < 0 ? "right" : "left");
  });
  context.font = `bold ${context.font}`;
  totals.x.forEach((value, at) => {
    const row = at * (sizes.length + 1);
    if (at) fill(totals.marker.color[0], x(value), y(row - 1), 1, step);
    context.fillStyle = totals.marker.color[at];
    context.beginPath();
    context.arc(x(value), y(row), 7, 0, 2 * Math.PI);
    context.fill();
    say(label(value, isShare ? 2 + Number(totals.texttemplate.includes(".1%")) : 4), x(value) + 11, y(row), "left");
  });
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (!data.figure) return void plotly(data.library).catch(() => {}); // The first chart tries again.
  const root = parentElement.querySelector(".root");
  const frame = (root.frame ??= make("div", root, { role: "figure", className: "chart-frame" }));
  const caption = (root.caption ??= make("div", root, { className: "chart-caption" }));
  const now = (root.now ??= {});
  Object.assign(now, { data, setTriggerValue, changes: [], mix: [], parts: unpacked(data.parts) });
  frame.style.setProperty("--height", `${data.height}px`);
  frame.style.setProperty("--grows", data.grows);

  function say(text) {
    frame.ariaLabel = text;
    write(caption, now.data.showsCaption ? text : "");
  }

  async function draw() {
    const library = await plotly(data.library);
    now.frame = 0;
    if (!frame.isConnected || !frame.clientWidth) return;
    const style = getComputedStyle(frame);
    const figure = JSON.parse(now.data.figure);
    for (const [path, value] of [...structuredClone(now.changes), ...now.mix]) setAt(figure, path, value);
    const { layout } = figure;
    const isSketched = Boolean(now.isHeld && layout.meta?.waterfall && frame._fullLayout);
    if (isSketched) {
      frame.classList.add("sketched");
      frame.sketched = figure.data; // So that a test can check it against Python.
      sketchWaterfall((root.sketch ??= make("canvas", root, { className: "sketch" })), frame, figure, style);
      return void frame.dispatchEvent(new Event("drawn"));
    }
    layout.font = { ...layout.font, color: style.getPropertyValue("--st-text-color"), family: style.fontFamily };
    const look = { paper_bgcolor: "transparent", plot_bgcolor: "transparent", dragmode: false, hovermode: "closest" };
    const size = { width: frame.clientWidth, height: frame.clientHeight };
    if (now.isHeld && frame._fullLayout) {
      // Fitting the margins again would draw everything twice, and make the axes jump.
      const { l, r, t, b } = frame._fullLayout._size;
      layout.margin = { l, r, t, b, autoexpand: false };
      layout.xaxis.automargin = layout.yaxis.automargin = false;
    }
    now.size = `${size.width} ${size.height}`;
    await library.react(frame, figure.data, { ...layout, ...look, ...size }, { displayModeBar: false });
    frame.classList.remove("sketched");
    frame.sketched = null;
    frame.dispatchEvent(new Event("drawn"));
    frame.removeAllListeners("plotly_click");
    frame.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (now.data.isClickable && customdata !== undefined) now.setTriggerValue("clicked", customdata);
    });
  }
  const redraw = () => (now.frame ||= requestAnimationFrame(draw));

  const unfollow = follow(data.key, {
    element: root,
    update(update) {
      say(update.says);
      now.isHeld = !("parts" in update);
      if (now.isHeld && now.mix.length) return; // The browser's own sum is more recent.
      Object.assign(now, { changes: JSON.parse(update.changes), mix: [] });
      if (!now.isHeld) now.parts = unpacked(update.parts);
      redraw();
    },
    mix(shares) {
      if (!now.parts) return false;
      Object.assign(now, { isHeld: true, mix: mixed(now.parts, shares) });
      redraw();
      return true;
    },
  });
  if (!data.follows) unfollow();
  root.observer ??= new ResizeObserver(() => `${frame.clientWidth} ${frame.clientHeight}` !== now.size && redraw());
  root.observer.observe(frame);
  now.isHeld = false;
  say(data.says);
  redraw();
  return () => (unfollow(), root.observer.disconnect(), window.Plotly?.purge(frame));
}
