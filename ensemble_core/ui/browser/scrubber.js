// A slider that reports as it moves, with an optional Play button.

const PLAY_MS = 120;

function scrubber(root, data) {
  const line = channel(data.id);
  const row = make("div", root, { className: "foot" });
  let timer = 0;
  const stop = () => {
    timer = clearInterval(timer);
    if (button) button.textContent = "Play";
  };
  const control = stopSlider(row, data.title, data.stops, data.labels, (value) => (stop(), line.request(value)));
  const button = data.stride > 0 && make("button", row, { textContent: "Play", className: "play" });
  const last = data.stops.length - 1;
  const advance = (place) => {
    control.set(data.stops[place]);
    line.request(data.stops[place]);
    if (place === last) stop();
  };
  if (button) {
    button.onclick = () => {
      if (timer) return stop();
      if (control.input.valueAsNumber === last) advance(0);
      button.textContent = "Pause";
      timer = setInterval(() => line.flying || advance(Math.min(last, control.input.valueAsNumber + data.stride)), PLAY_MS);
    };
  }
  line.listen((value, isLatest) => isLatest && !control.input.isHeld && control.set(value));
  return { close: stop };
}

export default function (component) {
  return selfWired(component, scrubber);
}
