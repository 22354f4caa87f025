// The screens that hold no trial.
import { button, element, show } from "./elements.js";
import { tell } from "./server.js";

const forever = () => new Promise(() => {});

// The only HTML that the page takes from the server: Markdown, with any HTML in it escaped.
const prose = (html) => element("div", { className: "prose", innerHTML: html });
const notice = (welcome) => welcome.notice && element("p", { className: "notice" }, welcome.notice);

function pressed(display, content, labels) {
  return new Promise((resolve) => {
    const buttons = labels.map((label, n) =>
      button(label, () => resolve(n), { className: n ? "quiet" : "" }),
    );
    show(display, ...content, element("p", { className: "actions" }, ...buttons));
  });
}

// Nothing is stored about someone who does not agree.
export async function consent(display, state, { session, welcome }) {
  const form = [prose(welcome.consent), notice(welcome)];
  if (await pressed(display, form, ["I agree to take part", "I do not agree"])) {
    const text = "You are not taking part, and nothing has been stored. You can close this page.";
    show(display, element("h1", {}, "Thank you"), element("p", {}, text));
    return forever();
  }
  tell("");
  return session.join().catch((refusal) => {
    tell(refusal.message);
    return state;
  });
}

export function instructions(display, { welcome }) {
  return pressed(display, [prose(welcome.instructions), notice(welcome)], ["Begin"]);
}

export function reminder(welcome) {
  return element(
    "details",
    {},
    element("summary", {}, "Instructions"),
    prose(welcome.instructions),
  );
}

export async function feedback(display, state) {
  await pressed(display, [element("p", { className: "feedback" }, state.feedback)], ["Go on"]);
  return { ...state, feedback: null };
}

export function end(display, state) {
  const code = element("strong", { id: "code" }, state.code);
  const link = element(
    "a",
    { href: state.return_url, className: "button" },
    "Return with the code",
  );
  tell("");
  show(
    display,
    element("h1", {}, "Thank you"),
    element("p", {}, state.message),
    state.debrief && prose(state.debrief),
    state.code && element("p", {}, "Your completion code is ", code),
    state.return_url && element("p", {}, link),
    element("p", { className: "note" }, "Your answers are stored. You can close this page."),
  );
  return forever();
}
