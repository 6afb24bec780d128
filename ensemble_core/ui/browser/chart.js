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
    frame.dispatchEvent(new Event("drawn"));
    frame.removeAllListeners("plotly_click");
    frame.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (now.data.isClickable && customdata !== undefined) now.setTriggerValue("clicked", customdata);
    });
  }
  const redraw = () => (now.frame ||= requestAnimationFrame(draw));

  const unfollow = follow(data.key, {
    update(update) {
      say(update.says);
      now.isHeld = !("parts" in update);
      if (now.isHeld && now.mix.length) return; // The browser's own sum is more recent.
      Object.assign(now, { changes: JSON.parse(update.changes), mix: [] });
      if (!now.isHeld) now.parts = unpacked(update.parts);
      redraw();
    },
    mix(shares) {
      if (!now.parts) return;
      Object.assign(now, { isHeld: true, mix: mixed(now.parts, shares) });
      redraw();
    },
  });
  root.observer ??= new ResizeObserver(() => `${frame.clientWidth} ${frame.clientHeight}` !== now.size && redraw());
  root.observer.observe(frame);
  now.isHeld = false;
  say(data.says);
  redraw();
  return () => (unfollow(), root.observer.disconnect(), window.Plotly?.purge(frame));
}
