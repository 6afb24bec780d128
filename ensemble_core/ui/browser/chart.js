// A Plotly figure that is updated in place. Streamlit's own chart is rebuilt on every change,
// which takes three times as long and flickers.

function plotly(address) {
  return (window.ensembleLabPlotly ??= new Promise((resolve, reject) => {
    const onerror = () => ((window.ensembleLabPlotly = null), reject(new Error("Plotly did not load.")));
    make("script", document.head, { src: address, onload: () => resolve(window.Plotly), onerror });
  }));
}

export default function ({ data, parentElement, setTriggerValue }) {
  if (!data.figure) return void plotly(data.library).catch(() => {}); // The first chart tries again.
  const root = parentElement.querySelector(".root");
  Object.assign(root, { role: "figure", ariaLabel: data.says, wanted: data, setTriggerValue });
  root.style.height = `${data.height}px`;

  async function draw() {
    const library = await plotly(data.library);
    if (!root.isConnected || !root.clientWidth) return;
    const style = getComputedStyle(root);
    const { data: traces, layout } = JSON.parse(root.wanted.figure);
    layout.font = { ...layout.font, color: style.getPropertyValue("--st-text-color"), family: style.fontFamily };
    const look = { paper_bgcolor: "transparent", plot_bgcolor: "transparent", dragmode: false, hovermode: "closest" };
    const size = { width: (root.drawnWidth = root.clientWidth), height: root.wanted.height };
    await library.react(root, traces, { ...layout, ...look, ...size }, { displayModeBar: false });
    root.removeAllListeners("plotly_click");
    root.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (root.wanted.isClickable && customdata !== undefined) root.setTriggerValue("clicked", customdata);
    });
  }

  root.observer ??= new ResizeObserver(() => root.clientWidth !== root.drawnWidth && draw());
  root.observer.observe(root);
  draw();
  return () => (root.observer.disconnect(), window.Plotly?.purge(root));
}
