// The playground: a map for each member, and a large one for their blend, which follows the hand.

const PLAY_MS = 140;
const PENS = ["Blue", "Orange", "Erase"];
const ERASE = 2;

function bytes(base64) {
  return Uint8Array.from(atob(base64), (char) => char.charCodeAt(0));
}

// Values from 0 to 255, bottom row first, as two see-through colours that meet at the boundary.
function mapCanvas(parent, data, label) {
  const canvas = make("canvas", parent, { width: data.side, height: data.side, role: "img", ariaLabel: label });
  const context = canvas.getContext("2d");
  const image = context.createImageData(data.side, data.side);
  const inks = data.colours.map((colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));
  return (values) => {
    image.data.fill(0);
    values?.forEach((value, at) => {
      const pixel = 4 * ((data.side - 1 - Math.floor(at / data.side)) * data.side + (at % data.side));
      image.data.set(inks[value > 127.5 ? 1 : 0], pixel);
      image.data[pixel + 3] = 18 + 1.05 * Math.abs(value - 127.5);
    });
    context.putImageData(image, 0, 0);
  };
}

function drawPoints(canvas, data, groups) {
  const size = (canvas.width = canvas.height = Math.round(canvas.clientWidth * devicePixelRatio));
  const context = canvas.getContext("2d");
  for (const [points, isHollow, opacity = 1] of groups) {
    context.globalAlpha = opacity;
    for (let at = 0; at < points.length; at += 3) {
      const lean = points[at + 2] - 127.5;
      const colour = `color-mix(in srgb, ${data.colours[lean > 0 ? 1 : 0]} ${Math.min(100, 20 + Math.abs(lean))}%, #fff)`;
      Object.assign(context, { fillStyle: isHollow ? "#fff" : colour, strokeStyle: isHollow ? colour : "#fff", lineWidth: size / (isHollow ? 250 : 450) });
      context.beginPath();
      context.arc((points[at] / 255) * size, (1 - points[at + 1] / 255) * size, size / 105 + 1, 0, 2 * Math.PI);
      context.fill();
      context.stroke();
    }
  }
}

function maps(root, data) {
  const line = channel(data.id);
  const now = { maps: [], points: [], heldOut: [], undrawn: [], pen: -1 };
  const controls = [];
  let [scene, player, frame] = [null, 0, 0];
  const stop = () => (player = clearInterval(player));
  const change = (changes, final, last = "") => {
    if (!scene) return;
    scene = { ...scene, ...changes };
    now.isFull &&= Boolean(changes.strokes);
    line.request({ scene, last }, final);
    redraw();
  };
  line.beforeSending = (value) => (value.has = now.key);
  const button = (parent, text, onclick, className = "") => make("button", parent, { textContent: text, onclick, className });

  function setting(parent, { name, title, stops, plays }) {
    const row = make("div", parent, { className: "setting" });
    const control = stopSlider(row, title, stops, stops.map(String), (value, final) => (stop(), change({ [name]: value, stacked: false }, final)));
    controls.push([name, control]);
    if (!plays) return;
    const play = button(row, "▶", () => {
      if (player) return stop(), change({}, true);
      let place = 0;
      player = setInterval(() => {
        if (line.flying) return;
        control.set(stops[place]);
        change({ [name]: stops[place], stacked: false }, ++place === stops.length);
        if (place === stops.length) stop();
      }, PLAY_MS);
    }, "play-step");
    play.ariaLabel = play.title = `Play ${title.toLowerCase()}`;
  }

  const whole = make("div", root, { className: `maps ${data.shapes ? "open" : "lesson"}` });
  const bench = data.shapes || data.settings.length ? make("div", whole, { className: "bench" }) : null;
  const shapes = make("div", data.shapes && bench, { className: "choices" });
  const shapeButtons = Object.entries(data.shapes ?? {}).map(([shape, title]) => [shape, button(shapes, title, () => change({ shape, strokes: "", seed: 0, stacked: false }, true))]);
  data.settings.forEach((one) => setting(bench, one));
  const pens = make("div", data.shapes && bench, { className: "choices" });
  make("span", pens, { textContent: "Draw", className: "name" });
  const penButtons = PENS.map((title, pen) => button(pens, title, () => ((now.pen = now.pen === pen && scene.shape !== "blank" ? -1 : pen), redraw())));

  const list = make("div", whole, { className: "members" });
  const members = data.members.map((member) => {
    const card = make("div", list, { className: data.members.length > 1 ? "member" : "member alone" });
    card.style.setProperty("--colour", member.colour);
    const paint = mapCanvas(card, data, `What ${member.name} predicts`);
    const body = make("div", card, { className: "control" });
    const head = make("div", body, { className: "head" });
    make("span", head, { className: "name dotted", textContent: member.name });
    const score = make("span", head, { className: "solo" });
    const tracks = make("div", data.isBlended ? body : null, { className: "tracks" });
    make("span", tracks, { textContent: "Weight", className: "solo" });
    const weight = slider(tracks, `Weight of ${member.name}`, { min: 0, max: 1, step: 0.01 }, (value, final) => {
      const weights = [...scene.weights];
      data.members.forEach(({ at }, place) => (weights[at] = members[place].weight.valueAsNumber));
      change({ weights, stacked: false }, final, "weights");
    });
    const share = make("span", tracks, { className: "share" });
    const settings = make("div", body, { className: "foot" });
    member.settings.forEach((one) => setting(settings, one));
    return { paint, score, weight, share };
  });

  const stage = make("div", whole, { className: "map-stage" });
  const scores = make("div", stage, { className: "scores" });
  const fresh = make("strong", scores, { className: "score" });
  fresh.dataset.testid = "fresh-score";
  const about = make("span", scores);
  const problem = make("span", scores, { className: "problem", role: "alert" });
  const large = make("div", stage, { className: "large-map" });
  const paintBlend = mapCanvas(large, data, data.isBlended ? "What the blend predicts" : "What the model predicts");
  const overlay = make("canvas", large, { className: "points" });
  const key = make("div", stage, { className: "solo" });
  const actions = make("div", list, { className: "buttons" });
  const offered = {
    resample: ["Resample", () => change({ seed: (scene.seed % 8) + 1 }, true, "resample")],
    best: ["Best weights", () => change({ stacked: false }, true, "best")],
    stack: [data.shapes ? "Stack" : "Let a stacker choose", () => change({ stacked: true }, true)],
  };
  data.buttons.forEach((name, place) => button(actions, ...offered[name], place || data.shapes ? "" : "primary"));
  const bars = make("div", data.shapes ? bench : list, { className: "bars" });

  const stroke = (event, final) => {
    if (now.pen < 0 || !scene || !(event.buttons || final)) return;
    const box = overlay.getBoundingClientRect();
    const spot = [(event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height].map((one) => Math.round(255 * Math.min(1, Math.max(0, one))));
    const [strokes, last] = [atob(scene.strokes), now.spot];
    const drawn = [...strokes].filter((char, at) => at % 3 === 2 && char.charCodeAt(0) !== ERASE).length;
    now.isFull = strokes.length >= 3 * data.mostStrokes || (now.pen !== ERASE && drawn >= data.mostDrawn);
    if (now.isFull) write(key, data.whenFull);
    const isNew = !now.isFull && (!last || Math.hypot(spot[0] - last[0], spot[1] - last[1]) > 9);
    now.spot = final ? null : isNew ? spot : last;
    if (isNew && now.pen !== ERASE) [now.points, now.isDrawn] = [[...now.points, ...spot, 255 * now.pen], false];
    if (isNew || final) change({ strokes: btoa(strokes + (isNew ? String.fromCharCode(...spot, now.pen) : "")), stacked: false, ...(scene.shape === "blank" && { seed: 0 }) }, final);
  };
  overlay.onpointerdown = (event) => (overlay.setPointerCapture(event.pointerId), stroke(event, false));
  overlay.onpointermove = (event) => stroke(event, false);
  overlay.onpointerup = (event) => stroke(event, true);

  function draw() {
    frame = 0;
    if (!scene) return;
    const stacked = scene.stacked && now.stacked;
    const weights = stacked ? stacked.trust : data.members.map(({ at }) => scene.weights[at]);
    const total = weights.reduce((sum, one) => sum + one, 0) || 1;
    members.forEach(({ weight, share }, at) => {
      if (!weight.isHeld) weight.value = weights[at];
      write(share, `${Math.round((100 * weights[at]) / total)}%`);
    });
    const blend = now.maps[0] && new Float32Array(data.side ** 2);
    now.maps.forEach((map, member) => map.forEach((value, at) => (blend[at] += (value * weights[member]) / total)));
    paintBlend(stacked ? bytes(stacked.map) : weights.some(Boolean) ? blend : null);
    if (!now.isDrawn) drawPoints(overlay, data, [[now.points, false], [now.heldOut, true], [now.undrawn, false, 0.35]]);
    now.isDrawn = true;
    for (const [shape, one] of shapeButtons) one.ariaPressed = shape === scene.shape;
    penButtons.forEach((one, pen) => (one.ariaPressed = pen === now.pen));
    overlay.classList.toggle("drawing", now.pen >= 0);
    large.dispatchEvent(new Event("drawn"));
  }
  const redraw = () => (frame ||= requestAnimationFrame(draw));

  function showBars(parts) {
    bars.replaceChildren();
    if (!parts?.length) return;
    const widest = Math.max(...parts.map(([bias, variance]) => bias + variance));
    make("div", bars, { className: "solo", textContent: "Error over 8 samples. Grey is bias and noise; purple is variance, the jumping." });
    parts.slice(0, data.isBlended ? undefined : -1).forEach((sizes, at) => {
      const row = make("div", bars, { className: "head", title: `bias ${sizes[0].toFixed(3)}, variance ${sizes[1].toFixed(3)}` });
      make("span", row, { textContent: data.members[at]?.name ?? "Blend" });
      const track = make("div", row);
      sizes.forEach((size) => (make("i", track).style.width = `${(100 * size) / widest}%`));
    });
  }

  line.listen((reply, isLatest) => {
    if (reply.maps) {
      Object.assign(now, { key: reply.key, maps: reply.maps.map(bytes), points: bytes(reply.points), heldOut: bytes(reply.heldOut), undrawn: bytes(reply.undrawn), isDrawn: false });
      members.forEach(({ paint }, at) => paint(now.maps[at]));
    }
    now.stacked = reply.stacked;
    const [training, onFresh] = reply.scores?.at(-1) ?? [];
    write(fresh, onFresh ?? "");
    write(about, onFresh ? `${reply.measure.toLowerCase()} on fresh points, and ${training} on these` : "");
    write(problem, reply.problem ?? "");
    write(key, now.isFull ? data.whenFull : reply.legend);
    key.classList.toggle("problem", Boolean(now.isFull));
    members.forEach(({ score }, at) => {
      const [own, unseen] = reply.scores?.[at] ?? [];
      score.title = own ? `${unseen} on fresh points, ${own} on these` : "";
      write(score, !own || members.length < 2 ? "" : data.shapes ? unseen : score.title);
    });
    showBars(reply.bars);
    const isHeld = player || now.spot || [...controls.map(([, one]) => one.input), ...members.map((one) => one.weight)].some((one) => one.isHeld);
    if (reply.settled && isLatest && !isHeld) {
      if (reply.settled.shape === "blank" && reply.problem && now.pen < 0) now.pen = 0;
      scene = reply.settled;
      for (const [name, control] of controls) control.set(scene[name], String(scene[name]));
    }
    redraw();
  });
  const observer = new ResizeObserver(() => ((now.isDrawn = false), redraw()));
  observer.observe(overlay);
  return { redraw, close: () => (stop(), observer.disconnect()) };
}

export default function ({ data, parentElement }) {
  return mounted(parentElement, data, (root) => maps(root, data));
}
