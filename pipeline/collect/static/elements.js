// Building the page. Children that are strings become text, so nothing typed is ever run.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// The second click of a double click would land on the next screen, so it does not count.
export function button(label, onPress, properties = {}) {
  const onclick = (event) => event.detail < 2 && onPress();
  return element("button", { type: "button", onclick, ...properties }, ...[label].flat());
}

// Show a screen. The focus goes to no control, so that a key that is held down answers nothing.
export function show(display, ...children) {
  const screen = element("section", { tabIndex: -1 }, ...children);
  display.replaceChildren(screen);
  screen.focus({ preventScroll: true });
  scrollTo(0, 0);
  return screen;
}

export function clock(seconds) {
  const whole = Math.max(0, Math.ceil(seconds));
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
