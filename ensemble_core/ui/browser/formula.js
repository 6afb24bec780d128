// A box for a formula. Python says what could come next, and where a mistake is.

function formulaBox(root, data) {
  const line = channel(data.id);
  make("label", root, { textContent: data.label, htmlFor: "formula" });
  const box = make("div", root, { className: "formula" });
  const marks = make("div", box, { className: "marks", ariaHidden: "true" });
  const input = make("textarea", box, { id: "formula", value: data.reply.text, placeholder: data.placeholder, spellcheck: false, rows: 3 });
  const list = make("div", root, { className: "offers", role: "group", ariaLabel: "Completions" });
  let [offers, chosen] = [[], 0];

  // Python counts characters, and the browser counts UTF-16 units.
  const characters = () => Array.from(input.value);
  const report = () => line.request({ text: input.value, caret: Array.from(input.value.slice(0, input.selectionStart)).length });
  const offer = (latest) => {
    [offers, chosen] = [latest, 0];
    list.replaceChildren();
    for (const one of offers) {
      const button = make("button", list, { textContent: one.shown, title: one.shown, tabIndex: -1, onclick: () => accept(one) });
      button.onpointerdown = (event) => event.preventDefault();
    }
    highlight();
  };
  const highlight = () => [...list.children].forEach((button, place) => (button.ariaPressed = String(place === chosen)));
  const edited = () => {
    marks.replaceChildren();
    offers = [];
    report();
  };
  const accept = ({ text, start, end }) => {
    if (!offers.length) return;
    const units = (count) => characters().slice(0, count).join("").length;
    input.setRangeText(text, units(start), units(end), "end");
    input.focus();
    edited();
  };

  input.oninput = edited;
  input.onscroll = () => (marks.scrollTop = input.scrollTop);
  input.onblur = () => line.waiting && ((line.flying = null), line.flush()); // A click may be about to save it.
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: offers.length - 1 }[event.key];
    if (offers.length && step !== undefined) (chosen = (chosen + step) % offers.length), highlight();
    else if (offers.length && event.key === "Escape") offer([]);
    else if (event.key === "Enter" || (offers.length && event.key === "Tab" && !event.shiftKey)) offers.length && accept(offers[chosen]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
  line.listen((reply) => {
    if (reply.text !== input.value) return;
    offer(reply.offers);
    marks.replaceChildren();
    if (!reply.mistake) return;
    const [start, end] = reply.mistake;
    marks.append(characters().slice(0, start).join(""));
    make("mark", marks, { textContent: characters().slice(start, end).join("") || " " });
    marks.append(characters().slice(end).join(""));
    marks.scrollTop = input.scrollTop;
  });
  if (data.hasFocus) setTimeout(() => (input.focus(), input.setSelectionRange(input.value.length, input.value.length)));
  return { close() {} };
}

export default function (component) {
  return selfWired(component, formulaBox);
}
