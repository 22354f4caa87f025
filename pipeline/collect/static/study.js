// The jsPsych timeline. The server decides each step, so the timeline is a loop over their kinds.
import { pause } from "./elements.js";
import { play, wait } from "./live.js";
import { consent, end, feedback, instructions } from "./pages.js";
import { request, Session, tell } from "./server.js";
import { choose, click, write } from "./trials.js";

const GAP = 250; // milliseconds of an empty page after each answer

const welcome = await request("welcome");
let session;
try {
  session = new Session(welcome.id_parameter);
} catch (error) {
  tell("This study must keep your place in the browser. Please allow this site to store data.");
  throw error;
}
let state = await session.resume();
let needsInstructions = state.step === "consent" || state.position === 0;

const jsPsych = initJsPsych({
  display_element: "study",
  show_progress_bar: true,
  auto_update_progress_bar: false,
  message_progress_bar: (share) => `${Math.round(100 * share)}% done`,
});
const setProgress = (share) => (jsPsych.progressBar.progress = share ?? 0);

// A node of the timeline that shows a screen if `isDue`. The screen gives the next state.
function node(name, screen, isDue = () => state.step === name) {
  class Plugin {
    static info = { name, version: "1.0.0", parameters: {}, data: {} };

    async trial(display) {
      setProgress(state.progress);
      display.replaceChildren();
      display.dataset.step = name;
      state = await screen(display, state, { session, welcome, setProgress });
    }
  }
  return { timeline: [{ type: Plugin }], conditional_function: isDue };
}

// A trial is not left until the server has stored its answer.
function trial(name, ask) {
  const screen = async (display, shown, context) => {
    const reply = await ask(display, shown, context);
    tell("");
    display.replaceChildren();
    const sent = session.answer({ position: shown.position, ...reply });
    return (await Promise.all([sent, pause(GAP)]))[0];
  };
  return node(name, screen, () => state.step === name && !state.feedback && !needsInstructions);
}

async function instructed(display, shown, context) {
  await instructions(display, context);
  needsInstructions = false;
  return shown;
}

const unlessFeedback = (name) => () => state.step === name && !state.feedback;
await jsPsych.run([
  {
    timeline: [
      node("consent", consent),
      node("instructions", instructed, () => needsInstructions && state.step !== "consent"),
      node("feedback", feedback, () => Boolean(state.feedback)),
      trial("write", write),
      trial("choose", choose),
      trial("click", click),
      node("waiting", wait, unlessFeedback("waiting")),
      node("game", play, unlessFeedback("game")),
      node("end", end, unlessFeedback("end")),
    ],
    loop_function: () => true,
  },
]);
