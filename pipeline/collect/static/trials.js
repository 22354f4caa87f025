// The three kinds of trial. Each gives a reply, timed from when all of the trial is on the screen.
import { button, element, show } from "./elements.js";
import { reminder } from "./pages.js";
import { insist } from "./server.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function loaded(src, alt) {
  return insist(async () => {
    const image = element("img", { src, alt, draggable: false });
    await image.decode();
    return image;
  });
}

// The pictures of a scene keep their sizes relative to each other, since size may be what differs.
function toOneScale(images) {
  const side = Math.max(...images.flatMap((image) => [image.naturalWidth, image.naturalHeight]));
  for (const image of side > 0 ? images : []) {
    image.style.scale = Math.max(image.naturalWidth, image.naturalHeight) / side || 1;
  }
}

// Draw a trial. `answering` gets the picture, the options' contents and a function for the reply.
async function ask(display, state, welcome, answering) {
  const [picture, ...contents] = await Promise.all([
    state.picture && loaded(state.picture, "The scene"),
    ...state.options.map((x, n) => (x.picture ? loaded(x.picture, `Picture ${n + 1}`) : x.text)),
  ]);
  toOneScale(contents.filter((content) => content instanceof Image));
  return new Promise((resolve) => {
    const reply = (answer) => resolve({ ...answer, seconds: (performance.now() - began) / 1000 });
    const question = element("h1", { id: "question", dir: "auto" }, state.question);
    const { parts, onkeydown, focused } = answering({ picture, contents, question, reply });
    const screen = show(
      display,
      state.is_practice && element("p", { className: "tag" }, "Practice"),
      state.passage && element("p", { className: "passage", dir: "auto" }, state.passage),
      ...parts,
      reminder(welcome),
    );
    screen.onkeydown = onkeydown;
    // On a phone, focusing a field would hide the trial behind the keyboard.
    if (matchMedia("(pointer: fine)").matches) focused?.focus({ preventScroll: true });
    const began = performance.now();
  });
}

function optionList(state, items) {
  const className = state.options.some((option) => option.picture) ? "options pictures" : "options";
  return items.length && element("ul", { className }, ...items);
}

export function write(display, state, { welcome }) {
  return ask(display, state, welcome, ({ picture, contents, question, reply }) => {
    const things = contents.map((content, n) => {
      const isMarked = state.options[n].is_marked;
      const label = isMarked && element("span", { className: "unseen" }, "Framed: ");
      return element("li", { className: isMarked ? "thing marked" : "thing" }, label, content);
    });
    const field = element("input", { maxLength: welcome.most_characters, dir: "auto" });
    Object.assign(field, { required: true, autocomplete: "off", ariaLabel: state.question });
    const onsubmit = (event) => {
      event.preventDefault();
      if (field.value.trim()) reply({ text: field.value });
    };
    const send = element("button", {}, "Send");
    const form = element("form", { className: "line", onsubmit }, field, send);
    return { parts: [picture, optionList(state, things), question, form], focused: field };
  });
}

export function choose(display, state, { welcome }) {
  return ask(display, state, welcome, ({ picture, contents, question, reply }) => {
    // Where options hold numbers, as a rating scale does, a key must not stand for another number.
    const numbers = state.options.map((x) => x.text?.match(/^[-+−]?\d+\b([.,]\d+)?/)?.[0]);
    const keys = numbers.some(Boolean) ? numbers : numbers.map((_, n) => String(n + 1));
    const options = contents.map((content, n) => {
      const key = keys !== numbers && n < 9 && element("kbd", { ariaHidden: "true" }, keys[n]);
      const label = [key, element("span", { dir: "auto" }, content)];
      return element(
        "li",
        {},
        button(label, () => reply({ option: n }), { className: "thing" }),
      );
    });
    const onkeydown = (event) => {
      const isPlain = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey);
      const fitting = keys.filter((key) => key?.includes(event.key));
      if (isPlain && keys.includes(event.key) && (keys !== numbers || fitting.length === 1)) {
        reply({ option: keys.indexOf(event.key) });
      }
    };
    return { parts: [picture, question, optionList(state, options)], onkeydown };
  });
}

export function click(display, state, { welcome }) {
  return ask(display, state, welcome, ({ picture, question, reply }) => {
    let at = null; // as shares of the picture's width and height
    const mark = element("span", { className: "mark", hidden: true });
    const send = () =>
      at && reply({ point: [at[0] * picture.naturalWidth, at[1] * picture.naturalHeight] });
    const confirm = button("Confirm", send, { disabled: true });
    const moveTo = (point) => {
      at = point.map((share) => Math.min(1, Math.max(0, share)));
      Object.assign(mark.style, { left: `${100 * at[0]}%`, top: `${100 * at[1]}%` });
      mark.hidden = confirm.disabled = false;
    };
    const frame = element("div", { className: "frame", tabIndex: 0 }, picture, mark);
    frame.onclick = (event) => {
      const box = picture.getBoundingClientRect();
      moveTo([(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height]);
    };
    frame.onkeydown = (event) => {
      if (event.key === "Enter" && !event.repeat) send();
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      moveTo((at ?? [0.5, 0.5]).map((share, axis) => share + 0.02 * ARROWS[event.key][axis]));
    };
    const keys = "With a keyboard, move the ring with the arrow keys, and press Enter.";
    const help = element("p", { className: "note" }, keys);
    return { parts: [question, frame, element("p", {}, confirm), help], focused: frame };
  });
}
