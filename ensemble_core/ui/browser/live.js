// Shared by every component: the channel to Python, sliders, and a canvas with axes.
// User text only ever goes through textContent or fillText.

const RESEND_MS = 4000;
const BEHIND_MS = 400;

// The board's own socket, shared by the tab. While it is not open, requests go through Streamlit.
function liveSocket(path) {
  const known = window.ensembleLabSocket;
  if (known && known.readyState <= WebSocket.OPEN) return known;
  const address = new URL(path, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  const socket = (window.ensembleLabSocket = new WebSocket(address));
  socket.onmessage = ({ data }) => socket.line?.hear(JSON.parse(data));
  socket.onclose = () => socket.line?.flying && socket.line.resend();
  return socket;
}

// One request is in flight at a time, and only the newest waits, so scores never queue up.
function channel(id) {
  const channels = (window.ensembleLabChannels ??= new Map());
  if (!channels.has(id)) {
    channels.set(id, {
      ticket: 0,
      released: 0, // The last ticket that was released on the socket.
      flying: null,
      waiting: null,
      reply: null,
      request(value, final) {
        this.waiting = { value, final };
        if (final && this.flying?.isLive) this.flying = null; // A click may be about to leave the page.
        this.flush();
      },
      flush() {
        if (this.flying || !this.waiting || !this.send) return;
        this.ticket = Math.max(this.ticket + 1, Date.now());
        const request = { ...this.waiting, ticket: this.ticket };
        const socket = this.live && request.value && !request.isRefused && liveSocket(this.live.path);
        const isLive = socket?.readyState === WebSocket.OPEN;
        [this.flying, this.waiting] = [{ ...request, isLive }, null];
        if (request.value) this.beforeSending?.(request.value);
        if (isLive && request.final) this.released = request.ticket;
        if (isLive) Object.assign(socket, { line: this }).send(JSON.stringify({ ...request, token: this.live.token }));
        else this.send(request);
        clearTimeout(this.timer);
        this.timer = setTimeout(() => this.resend(), RESEND_MS);
      },
      resend(changes) {
        [this.waiting, this.flying] = [{ ...(this.waiting ?? this.flying), ...changes }, null];
        this.flush();
      },
      hear({ ticket, reply, revision, isRefused, redraw, chartsFor, followers: updates }) {
        if (!this.send) return;
        if (isRefused && ticket === this.flying?.ticket) (this.released = 0), this.resend({ isRefused });
        if (reply) this.receive(ticket, reply, true), tabs().announce(revision);
        if (updates) updateFollowers(updates, chartsFor === this.ticket && !this.waiting);
        if (redraw && ticket === this.flying?.ticket) clearTimeout(this.timer), (this.flying = null);
        if (redraw) this.send({ value: null, final: true, ticket: Date.now() }), this.flush();
      },
      receive(ticket, reply, isLive) {
        if (this.flying ? ticket !== this.flying.ticket || Boolean(isLive) !== this.flying.isLive : isLive) return;
        clearTimeout(this.timer);
        [this.flying, this.reply] = [null, reply];
        this.flush();
        this.listener?.(reply, !this.flying);
        if (reply?.followers) updateFollowers(reply.followers, !this.flying);
      },
      listen(listener) {
        this.listener = listener;
        if (this.reply !== null) listener(this.reply, !this.flying);
      },
      close() {
        clearTimeout(this.timer);
        this.send = this.flying = this.waiting = this.reply = null;
      },
    });
  }
  return channels.get(id);
}

// The charts and sentences that follow the weights, by key.
function followers() {
  return (window.ensembleLabFollowers ??= new Map());
}

// A follower fades once it has been out of date for a moment.
function setBehind(follower, isBehind) {
  if (isBehind) return void (follower.timer ||= setTimeout(() => (follower.element.style.opacity = 0.4), BEHIND_MS));
  follower.timer = clearTimeout(follower.timer);
  follower.element.style.opacity = "";
}

function updateFollowers(updates, isLatest) {
  for (const [key, update] of Object.entries(updates)) {
    const follower = followers().get(key);
    if (!follower) continue;
    follower.update(update);
    setBehind(follower, false);
    if (!isLatest) setBehind(follower, true);
  }
}

function follow(key, follower) {
  if (followers().has(key)) setBehind(followers().get(key), false);
  setBehind(follower, false);
  followers().set(key, follower);
  return () => (setBehind(follower, false), followers().get(key) === follower && followers().delete(key));
}

// Tabs tell each other which revision of the visitor's work they show.
function tabs() {
  if (!window.ensembleLabTabs) {
    const others = new BroadcastChannel("ensemble-lab");
    const line = (window.ensembleLabTabs = {
      revision: 0,
      announce(revision) {
        if (revision > this.revision) others.postMessage((this.revision = revision));
      },
    });
    others.onmessage = ({ data }) => data > line.revision && line.onStale?.((line.revision = data));
  }
  return window.ensembleLabTabs;
}

// On a phone, the menu would stay over the page that was chosen.
document.addEventListener("click", (window.ensembleLabMenu ??= ({ target }) => {
  if (target.closest('[data-testid="stSidebarNavLink"]')) setTimeout(() => document.querySelector('[data-testid="stSidebar"][data-collapsed="false"] [data-testid="stSidebarCollapseButton"] button')?.click());
}));

function make(tag, parent, properties = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  parent?.append(element);
  return element;
}

// Writing the same text again would still cost a layout.
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function floats(base64) {
  return new Float32Array(Uint8Array.from(atob(base64), (char) => char.charCodeAt(0)).buffer);
}

// Reports every move, then the release. A held arrow key is released when the key is.
// Key presses in a row share one `gesture`.
function slider(parent, label, range, report) {
  const input = make("input", parent, { type: "range", ...range });
  input.setAttribute("aria-label", label);
  let [keyIsDown, gesture, released] = [false, null, null];
  const release = () => {
    keyIsDown = false;
    if (!input.isHeld) return;
    [input.isHeld, released] = [false, input.value];
    report(input.valueAsNumber, true, gesture);
  };
  input.oninput = () => {
    input.isHeld = true;
    report(input.valueAsNumber, false);
  };
  input.onkeydown = () => ([keyIsDown, gesture] = [true, gesture ?? Date.now()]);
  input.onpointerdown = () => (gesture = null);
  input.onchange = () => {
    if (keyIsDown || (!input.isHeld && input.value === released)) return; // The pointer's release came first.
    input.isHeld = true;
    release();
  };
  input.onkeyup = input.onpointerup = release;
  input.onblur = () => (release(), (gesture = null));
  return input;
}

// A slider through a list of stops, with its name and the current stop's label above it.
function stopSlider(parent, title, stops, labels, report) {
  const row = make("div", parent, { className: "control" });
  const head = make("div", row, { className: "head" });
  make("span", head, { className: "name", textContent: title, title });
  const shown = make("span", head, { className: "value" });
  const show = (place, label = labels[place]) => {
    shown.textContent = shown.title = label;
    input.setAttribute("aria-valuetext", label);
  };
  const input = slider(row, title, { min: 0, max: stops.length - 1, step: 1 }, (place, final, gesture) => {
    show(place);
    report(stops[place], final, gesture);
  });
  const set = (value, label) => {
    const gaps = stops.map((stop) => Math.abs(stop - value));
    input.value = gaps.indexOf(Math.min(...gaps));
    show(input.valueAsNumber, label);
  };
  return { input, set };
}

// Rebuild only when `data` changes, since the default export also runs on a change of theme.
function mounted(parent, data, build) {
  const root = parent.querySelector(".root");
  if (root.identity !== data.identity) {
    root.view?.close?.();
    root.replaceChildren();
    root.identity = data.identity;
    root.view = build(root);
  }
  root.view.redraw?.();
  return () => root.view.close?.();
}

function roundTicks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((size) => size * power >= rough);
  const ticks = [];
  for (let at = Math.ceil(low / step); at * step <= high && ticks.length < 20; at++) {
    const value = Number((at * step).toPrecision(12));
    const notation = Math.abs(value) >= 1e4 && step >= Math.abs(high) / 100 ? "compact" : "standard";
    ticks.push([value, value.toLocaleString("en", { notation, maximumSignificantDigits: notation === "compact" ? 3 : 10 })]);
  }
  return ticks;
}

// `paint(context, plot)` draws the marks. Axes are {title, low, high, ticks?}.
function plotArea(parent, describe, paint) {
  const canvas = make("canvas", parent);
  canvas.setAttribute("role", "img");
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const fit = (text, width) => {
    const length = Math.floor((text.length * width) / context.measureText(text).width);
    const half = Math.max(1, (length - 1) >> 1);
    return length >= text.length ? text : `${text.slice(0, half)}…${text.slice(-half)}`;
  };
  let [frame, width, height] = [0, 0, 0];

  function draw() {
    frame = 0;
    const zoom = devicePixelRatio;
    if (!width) return;
    if (canvas.width !== Math.round(width * zoom)) canvas.width = Math.round(width * zoom);
    if (canvas.height !== Math.round(height * zoom)) canvas.height = Math.round(height * zoom);
    const style = getComputedStyle(canvas);
    const [across, up] = describe();
    canvas.setAttribute("aria-label", `${up.title} against ${across.title}`);
    context.setTransform(zoom, 0, 0, zoom, 0, 0);
    context.clearRect(0, 0, width, height);
    Object.assign(context, { font: `13px ${style.fontFamily}`, globalAlpha: 1, textBaseline: "middle" });
    const upTicks = (up.ticks ?? roundTicks(up.low, up.high, height / 50)).map(([at, text]) => [at, fit(text, 90)]);
    const left = 30 + Math.max(0, ...upTicks.map(([, text]) => context.measureText(text).width));
    const [right, top, bottom] = [width - 14, 8, height - 42];
    const x = (value) => left + ((value - across.low) / (across.high - across.low)) * (right - left);
    const y = (value) => bottom - ((value - up.low) / (up.high - up.low)) * (bottom - top);

    context.textAlign = "center";
    for (const [at, text] of roundTicks(across.low, across.high, width / 60)) {
      context.fillStyle = "rgba(138,143,152,0.25)";
      context.fillRect(x(at), top, 1, bottom - top);
      context.fillStyle = style.color;
      context.fillText(across.isShare ? `${Math.round(100 * at)}%` : text, x(at), bottom + 12);
    }
    context.textAlign = "right";
    for (const [at, text] of upTicks) {
      context.fillStyle = "rgba(138,143,152,0.25)";
      if (!up.ticks) context.fillRect(left, y(at), right - left, 1);
      context.fillStyle = style.color;
      context.fillText(text, left - 6, y(at));
    }
    Object.assign(context, { font: `14px ${style.fontFamily}`, textAlign: "center" });
    context.fillText(fit(across.title, right - left), (left + right) / 2, height - 10);
    context.save();
    context.rotate(-Math.PI / 2);
    context.fillText(fit(up.title, bottom - top), -(top + bottom) / 2, 9);
    context.restore();

    const guide = (x0, y0, x1, y1) => {
      Object.assign(context, { strokeStyle: style.color, globalAlpha: 0.8, lineWidth: 1.5 });
      context.setLineDash([5, 4]);
      context.beginPath();
      context.moveTo(x(x0), y(y0));
      context.lineTo(x(x1), y(y1));
      context.stroke();
    };
    // Thousands of fillRect calls would cost most of a frame, so dots are written as pixels.
    const dots = (count, size, colours, placeOf) => {
      const image = context.getImageData(0, 0, canvas.width, canvas.height);
      const [pixels, side] = [image.data, Math.round(size * zoom)];
      const inks = colours.map((colour) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)));
      for (let dot = 0; dot < count; dot++) {
        const [atX, atY, ink] = placeOf(dot);
        const corner = Math.round(y(atY) * zoom - side / 2) * image.width + Math.round(x(atX) * zoom - side / 2);
        for (let down = 0; down < side; down++) {
          for (let at = 4 * (corner + down * image.width), end = at + 4 * side; at < end; at += 4) {
            for (let part = 0; part < 3; part++) pixels[at + part] = inks[ink][part];
            pixels[at + 3] += 0.55 * (255 - pixels[at + 3]);
          }
        }
      }
      context.putImageData(image, 0, 0);
    };
    paint(context, { x, y, guide, dots, across, up });
  }

  const redraw = () => (frame ||= requestAnimationFrame(draw));
  const observer = new ResizeObserver(([{ contentRect }]) => {
    ({ width, height } = contentRect);
    draw();
  });
  observer.observe(canvas);
  return { redraw, close: () => observer.disconnect() };
}

// For a small component that carries its own channel, so that each move reruns its fragment.
function selfWired({ data, parentElement, setStateValue }, build) {
  const line = channel(data.id);
  line.send = (request) => setStateValue("request", request);
  const close = mounted(parentElement, data, (root) => build(root, data));
  line.receive(data.ticket, data.reply);
  return () => (close(), line.close());
}
