// The blend board. It moves the points and reports gestures; every score comes from Python.

const GLIDE_MS = 450;
const CHART_MS = 60; // Without the socket, charts are asked for this often, so that scores come faster.

const asPercent = (share) => `${Math.round(100 * share)}%`;

function picture(parent, data, now) {
  const members = data.members.map(floats);
  const everyClass = data.everyClass?.map(floats);
  const actual = floats(data.actual);
  const [gate, fixed] = [data.gate && floats(data.gate), data.fixed && floats(data.fixed)];
  const blended = new Float32Array(actual.length);
  const heights = actual.map((label, row) => label + (((row * 0.618034) % 1) - 0.5) * 0.72);
  const size = actual.length > 2000 ? 3 : 4;

  function sharpened(row, weights, total) {
    const own = blended[row] ** now.sharpness;
    if (!everyClass) return own / (own + Math.max(0, 1 - blended[row]) ** now.sharpness);
    const classes = everyClass[0].length / blended.length;
    let powers = 0;
    for (let cell = row * classes; cell < (row + 1) * classes; cell++) {
      let sum = 0;
      for (let at = 0; at < members.length; at++) sum += weights[at] * everyClass[at][cell];
      powers += (sum / total) ** now.sharpness;
    }
    return own / powers;
  }

  function blend() {
    if (fixed && !now.isEdited) return blended.set(fixed), true;
    const totals = now.sides.map((weights) => weights.reduce((sum, weight) => sum + weight, 0));
    if (!totals.every(Boolean)) return false;
    const cut = Math.fround(now.cut);
    for (let row = 0; row < blended.length; row++) {
      const side = gate && gate[row] > cut ? now.sides.length - 1 : 0;
      let sum = 0;
      for (let at = 0; at < members.length; at++) sum += now.sides[side][at] * members[at][row];
      blended[row] = sum / totals[side];
      if (now.sharpness !== 1) blended[row] = sharpened(row, now.sides[side], totals[side]);
    }
    return true;
  }

  function describe() {
    const { across, up, residual } = data.axes;
    return [across, now.showsResiduals ? residual : up];
  }

  return plotArea(parent, describe, (_, { dots, guide, across, up }) => {
    if (!blend()) return;
    Object.assign(parent, { blended, cut: now.cut }); // So that a test can check them against Python.
    const cut = Math.fround(now.cut);
    dots(blended.length, size, [data.colours.blend, data.colours.second], (row) => {
      const isWrong = blended[row] >= now.threshold !== (actual[row] === data.positive);
      const isSecond = Number(data.positive === null ? Boolean(gate) && gate[row] > cut : isWrong);
      if (!data.isRegression) return [blended[row], heights[row], isSecond];
      const height = blended[row] - (now.showsResiduals ? actual[row] : 0);
      return [actual[row], Math.min(Math.max(height, up.low), up.high), isSecond];
    });
    if (data.positive !== null) guide(now.threshold, up.low, now.threshold, up.high);
    else if (now.showsResiduals) guide(across.low, 0, across.high, 0);
    else if (data.isRegression) guide(across.low, across.low, across.high, across.high);
  });
}

function board(root, data) {
  const line = channel(data.id);
  const count = data.names.length;
  const sides = (data.cuts ? [0, 1] : [0]).map(() => Array(count).fill(1 / count));
  const now = { sides, cut: 0, threshold: 0.5, sharpness: 1, isEdited: false, showsResiduals: false };
  const touched = new Set();
  const beforeMute = [];
  let [glide, hasSettled, chartsAsked] = [0, false, 0];
  line.beforeSending = (request) => {
    request.wantsCharts = performance.now() - chartsAsked > CHART_MS;
    if (request.wantsCharts) chartsAsked = performance.now();
  };

  root.className = `root board${data.axes ? "" : " compact"}`;
  const controls = make("div", root, { className: "controls" });
  const stage = make("div", root, { className: "stage" });
  const scoreLine = make("div", stage, { className: "scores" });
  make("span", scoreLine, { className: "metric", textContent: data.metric, title: data.metricHelp });
  const score = make("strong", scoreLine, { className: "score" });
  score.dataset.testid = "blend-score";
  const basis = make("span", scoreLine, { className: "basis" });
  const goal = make("span", scoreLine, { className: "goal", role: "status" });
  const problem = make("div", stage, { className: "problem", role: "alert" });

  function report(what, final, gesture) {
    cancelAnimationFrame(glide);
    touched.add(what);
    now.isEdited ||= what === "weights";
    const total = now.sides[0].reduce((sum, weight) => sum + weight, 0);
    const shares = what === "weights" && total && !data.cuts && now.sides[0].map((weight) => weight / total);
    for (const follower of followers().values()) setBehind(follower, !(shares && follower.mix?.(shares)));
    line.request({ ...structuredClone(now), touched: [...touched], last: what, gesture }, final);
    show();
  }

  function setWeights(weightAt) {
    now.sides = now.sides.map((weights, side) => weights.map((weight, at) => weightAt(at, weight, side)));
    now.sharpness = 1;
    report("weights", true);
  }

  const legend = make("div", controls, { className: "legend" });
  const sideNames = sides.map(() => make("span", legend));
  const list = make("div", controls, { className: "models" });
  const rows = data.names.map((name, at) => {
    const row = make("div", list, { className: "control" });
    row.style.setProperty("--colour", data.colours.members[at]);
    const head = make("div", row, { className: "head" });
    make("span", head, { className: "name dotted", textContent: name, title: name });

    const button = (text, onclick) => {
      const element = make("button", head, { className: "small", textContent: text, onclick });
      element.setAttribute("aria-label", `${text} ${name}`);
      return element;
    };
    button("Solo", () => setWeights((other) => Number(other === at)));
    const mute = button("Mute", () => {
      const isOn = now.sides.some((weights) => weights[at]);
      if (isOn) beforeMute[at] = now.sides.map((weights) => weights[at]);
      setWeights((other, weight, side) => (other !== at ? weight : isOn ? 0 : (beforeMute[at]?.[side] ?? 0.5)));
    });
    make("span", head, { className: "solo", textContent: data.solos[at], title: `${data.metric} on its own, out of fold` });
    const tracks = make("div", row, { className: "tracks" });
    const parts = sides.map((_, side) => {
      const label = data.cuts ? `${name} ${side ? "above" : "below"} the cut` : name;
      const input = slider(tracks, label, { min: 0, max: 1, step: 0.01 }, (value, final, gesture) => {
        now.sides[side][at] = value;
        report("weights", final, gesture);
      });
      return { input, share: make("span", tracks, { className: "share" }) };
    });
    return { parts, mute };
  });

  const buttons = make("div", controls, { className: "buttons" });
  make("button", buttons, { textContent: "Equal weights", onclick: () => setWeights(() => 0.5) });
  if (data.canLearn) make("button", buttons, { textContent: "Best weights", className: "primary", onclick: () => report("best", true) });

  const sharpening = make("label", controls, { className: "note", hidden: true, title: "An average of probabilities can be too timid or too bold. This moves them all, in the same order." });
  const isSharpened = make("input", sharpening, { type: "checkbox", checked: true, onchange: () => ((now.sharpness = 1), report("weights", true)) });
  const sharpness = make("span", sharpening);

  const frame = data.axes && make("div", stage, { className: "picture" });
  if (frame) frame.dataset.testid = "blend-picture";
  const plot = frame && picture(frame, data, now);
  const foot = make("div", stage, { className: "foot" });
  const moved = (what) => (value, final, gesture) => {
    now[what] = value;
    report(what, final, gesture);
  };
  const cut = data.cuts && stopSlider(foot, "Cut", data.cuts.stops, data.cuts.labels, moved("cut"));
  const steps = Array.from({ length: 101 }, (_, step) => step / 100);
  const hasThreshold = plot && data.positive !== null;
  const threshold = hasThreshold && stopSlider(foot, "Threshold", steps, steps.map(asPercent), moved("threshold"));
  const note = make("div", stage, { className: "note" });
  make("span", note, { textContent: data.note });
  if (plot && data.isRegression) {
    const label = make("label", note);
    const box = make("input", label, { type: "checkbox" });
    label.append(" Residuals");
    box.onchange = () => ((now.showsResiduals = box.checked), plot.redraw());
  }

  function show() {
    Object.assign(sharpening, { hidden: now.sharpness === 1 });
    isSharpened.checked = true;
    write(sharpness, `${now.sharpness > 1 ? "Sharpen" : "Soften"} the probabilities (×${now.sharpness.toFixed(2)})`);
    list.classList.toggle("idle", data.isStacked && !now.isEdited);
    const totals = now.sides.map((weights) => weights.reduce((sum, weight) => sum + weight, 0));
    rows.forEach(({ parts, mute }, at) => {
      mute.setAttribute("aria-pressed", !now.sides.some((weights) => weights[at]));
      parts.forEach(({ input, share }, side) => {
        if (!input.isHeld && Math.abs(input.valueAsNumber - now.sides[side][at]) >= 0.005) input.value = now.sides[side][at];
        const percent = Math.round((100 * now.sides[side][at]) / (totals[side] || 1));
        write(share, data.isStacked && !now.isEdited ? "" : `${percent}%`);
      });
    });
    plot?.redraw();
  }

  function glideTo(goal) {
    const [from, started] = [now.sides, performance.now()];
    const step = (time) => {
      const part = hasSettled ? Math.min(1, Math.max(0, time - started) / GLIDE_MS) : 1;
      const eased = part * (2 - part);
      now.sides = part < 1 ? goal.map((weights, side) => weights.map((end, at) => from[side][at] + eased * (end - from[side][at]))) : goal;
      show();
      if (part < 1) glide = requestAnimationFrame(step);
    };
    cancelAnimationFrame(glide);
    step(started);
    hasSettled = true;
  }

  line.listen((reply, isLatest) => {
    write(score, reply.score ?? "–");
    write(problem, reply.problem ?? "");
    write(basis, reply.basis);
    basis.title = reply.basisHelp;
    write(goal, reply.goal?.text ?? "");
    goal.classList.toggle("beaten", Boolean(reply.goal?.isBeaten));
    const isHeld = [...root.querySelectorAll("input")].some((input) => input.isHeld);
    const settled = reply.settled;
    if (!settled || !isLatest || isHeld || settled.sides.length !== sides.length) return;
    touched.clear();

    Object.assign(now, { cut: settled.cut, threshold: settled.threshold, sharpness: settled.sharpness, isEdited: false });
    sideNames.forEach((element, side) => {
      element.title = settled.sideNames[side];
      element.textContent = cut ? ["Up to the cut", "Above the cut"][side] : element.title;
    });
    if (cut) cut.set(now.cut, settled.sideNames[0]);
    if (threshold) threshold.set(now.threshold, asPercent(now.threshold));
    if (JSON.stringify(settled.sides) !== JSON.stringify(now.sides) || !hasSettled) glideTo(structuredClone(settled.sides));
    else show();
  });
  show();
  return { redraw: plot?.redraw, close: () => (cancelAnimationFrame(glide), plot?.close()) };
}

export default function ({ data, parentElement }) {
  return mounted(parentElement, data, (root) => board(root, data));
}
