// Draws what `Match.view` gives. Parts are made again only when they change, to keep the focus.
import { button, element } from "../static/elements.js";
import { drawing } from "./drawing.js";

const PAYOFFS = {
  individual: "You keep the points of your own flower.",
  shared: "All players' points are shared out equally.",
};

const points = (value) => String(Math.round(100 * value) / 100);

function nameOf(view, seat) {
  const remark = seat === view.seat ? " (you)" : view.players[seat].is_model ? " (model)" : "";
  return `Player ${seat + 1}${remark}`;
}

// A part of the page, with a function that fills it again if what it depends on has changed.
function part(tag, properties) {
  const made = element(tag, properties);
  let last;
  made.redraw = (dependsOn, children) => {
    if (JSON.stringify(dependsOn) === last) return false;
    last = JSON.stringify(dependsOn);
    made.replaceChildren(...children().filter(Boolean));
    return true;
  };
  return made;
}

function rules(view) {
  const models = view.players.flatMap((player, n) => (player.is_model ? `Player ${n + 1}` : []));
  const sentences = [
    PAYOFFS[view.payoff],
    view.chat ? "You can chat with the others." : "There is no chat in this game.",
    ...models.map((name) => `${name} is a language model, not a person.`),
  ];
  return sentences.join(" ");
}

function flower(view, place, move) {
  const { name, value } = view.flowers[place];
  const me = view.players[view.seat];
  const bar = element("span", { className: "bar" });
  bar.style.width = `${(100 * (value ?? 0)) / view.top_value}%`;
  const content = [
    drawing(name),
    element("span", { className: "name" }, name),
    element("strong", {}, value === null ? "worth hidden" : `worth ${value}`),
    bar,
  ];
  const pick = () => move({ kind: "pick", trial: view.trial, place });
  const className = me.place === place ? "thing flower marked" : "thing flower";
  const disabled = view.phase !== "picking" || me.has_picked;
  return element("li", {}, button(content, pick, { className, disabled }));
}

function outcome(view, player) {
  if (view.phase === "ready") return player.is_ready || player.is_model ? "ready" : "reading";
  if (view.phase !== "feedback") return player.has_picked ? "has picked" : "choosing";
  const isClash = view.players.filter((other) => other.place === player.place).length > 1;
  const pick =
    player.place === null
      ? "made no pick"
      : `picked the ${view.flowers[player.place].name}${isClash ? ", as another did" : ""}`;
  const share = view.payoff === "shared" ? `; gets ${points(player.paid)}` : "";
  return `${pick}: earned ${points(player.earned)}${share}`;
}

function nextStep(view, move) {
  const me = view.players[view.seat];
  if (view.phase === "picking" && !me.has_picked) return "Pick a flower. You cannot change it.";
  if (!["ready", "feedback"].includes(view.phase) || me.is_ready) return "Waiting for the others.";
  const label =
    view.phase === "ready" ? "Start" : view.trial < view.trials ? "Next round" : "Finish";
  return button(label, () => move({ kind: "ready", trial: view.trial }));
}

function chatBox({ move, mostCharacters }) {
  const log = element("div", { className: "log", role: "log", tabIndex: 0 });
  const field = element("input", { maxLength: mostCharacters, autocomplete: "off", dir: "auto" });
  field.ariaLabel = field.placeholder = "Message";
  let trial;
  let shown = 0;
  const onsubmit = async (event) => {
    event.preventDefault();
    const text = field.value;
    field.value = "";
    if (text.trim() && !(await move({ kind: "say", trial, text }))) field.value ||= text;
  };
  const form = element(
    "form",
    { className: "line", onsubmit },
    field,
    element("button", {}, "Send"),
  );
  const box = element("div", { className: "chat" }, log, form);
  box.update = (view) => {
    trial = view.trial;
    box.hidden = !view.chat;
    if (!view.chat || view.messages === shown) return;
    for (const { seat, text } of view.chat.slice(shown - view.messages)) {
      const name = element("strong", {}, `${nameOf(view, seat)}: `);
      log.append(element("p", {}, name, element("bdi", {}, text)));
    }
    shown = view.messages;
    log.scrollTop = log.scrollHeight;
  };
  return box;
}

// Fill the board, and give the function that brings it up to date with a view.
export function draw(board, context) {
  const title = part("h1", { tabIndex: -1 });
  const terms = part("p", { className: "terms" });
  const step = part("p", { className: "step", role: "status" });
  const flowers = part("ul", { className: "options flowers" });
  const players = part("table", { className: "players" });
  const chat = chatBox(context);
  const side = element("div", { className: "side" }, players, chat);
  board.append(element("header", {}, title, context.timer), terms, step, flowers, side);
  board.className = "board";

  return (view) => {
    const me = view.players[view.seat];
    const round = view.phase === "ready" ? "Your game" : `Round ${view.trial} of ${view.trials}`;
    board.dataset.phase = view.phase;
    title.redraw(round, () => [round]);
    terms.redraw(rules(view), () => [rules(view)]);
    const mine = [view.trial, view.phase, me.has_picked];
    const isNew = step.redraw([mine, me.is_ready], () => [nextStep(view, context.move)]);
    flowers.redraw(mine, () => view.flowers.map((_, place) => flower(view, place, context.move)));
    players.redraw([view.phase, view.players], () => [
      element("tr", {}, ...["Player", "This round", "Points"].map((x) => element("th", {}, x))),
      ...view.players.map((player, seat) => {
        const cells = [nameOf(view, seat), outcome(view, player), points(player.total)];
        return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
      }),
    ]);
    chat.update(view);
    // A keyboard goes on from the top when the control that it was on is gone.
    if (isNew && document.activeElement === document.body) title.focus();
  };
}
