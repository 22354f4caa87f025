// The waiting room, and the frame of a live game. The study's own game.js draws the game.
import { button, clock, element, pause, show } from "./elements.js";
import { reminder } from "./pages.js";
import { tell } from "./server.js";

export async function wait(display, state, { session }) {
  const [missing, time] = [element("p", { role: "status" }), element("p", { className: "note" })];
  const advice = "Please keep this page open. The game begins by itself.";
  show(display, element("h1", {}, "Waiting room"), missing, element("p", {}, advice), time);
  while (state.step === "waiting") {
    const players = state.missing === 1 ? "1 more player" : `${state.missing} more players`;
    const text = state.missing ? `Waiting for ${players}.` : "Your game is about to begin.";
    if (missing.textContent !== text) missing.textContent = text;
    time.textContent = `If no game begins in ${clock(state.seconds_left)}, you get your code.`;
    state = await session.state(0);
  }
  return state;
}

export async function play(display, state, { session, welcome, setProgress }) {
  const style = element("link", { rel: "stylesheet", href: "game/game.css" });
  document.head.append(style);
  // A browser never asks again for a module that it has failed to get.
  const game = await import("../game/game.js").catch(async () => {
    await session.state();
    location.reload();
    await pause(60000);
  });

  const timer = element("span", { className: "timer", role: "timer" });
  let deadline;
  const showTime = () =>
    (timer.textContent = deadline ? clock((deadline - Date.now()) / 1000) : "");
  const ticking = setInterval(showTime, 250);

  // Replies may overtake each other, so an older one is not drawn.
  function take(news) {
    if (state.step !== "game" || (news.step === "game" && news.version < state.version)) return;
    state = news;
    if (state.step !== "game") return;
    deadline = state.seconds_left === null ? null : Date.now() + 1000 * state.seconds_left;
    showTime();
    setProgress(state.progress);
    update(state.view);
  }

  // Gives whether the move was made.
  async function move(made) {
    try {
      take(await session.move(made));
      tell("");
      return true;
    } catch (refusal) {
      tell(refusal.message);
      return false;
    }
  }

  const warning = "Leave for good? That ends the game for everyone, and you get no code.";
  const leave = () => confirm(warning) && move({ leave: true });
  const board = element("div");
  const update = game.draw(board, { move, timer, mostCharacters: welcome.most_characters });
  show(display, board, reminder(welcome), button("Leave the game", leave, { className: "quiet" }));
  take(state);
  while (state.step === "game") take(await session.state(state.version));
  clearInterval(ticking);
  return state;
}
