// Talking to the server. A request is sent again until it gets through, which repeats nothing.
import { pause } from "./elements.js";

const PATIENCE = 20000; // milliseconds

export function randomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function tell(message) {
  Object.assign(document.getElementById("trouble"), { textContent: message, hidden: !message });
}

// Waits for as long as it takes for `attempt` to give something.
export async function insist(attempt) {
  for (let tries = 0; ; tries++) {
    const result = await attempt().catch(() => null);
    if (result) {
      if (tries > 1) tell("");
      return result;
    }
    if (tries > 0) tell("The connection is lost. Please wait: nothing that you did is lost.");
    await pause(Math.min(250 * 2 ** tries, 2000));
  }
}

// It throws only if the server has understood the request, and will not carry it out.
export async function request(path, key, body) {
  const { status, content } = await insist(async () => {
    const response = await fetch(`api/${path}`, {
      method: body ? "POST" : "GET",
      body: body && JSON.stringify(body),
      headers: key ? { "Participant-Key": key } : {},
      signal: AbortSignal.timeout?.(PATIENCE),
    });
    if (response.status === 413) return { status: 413, content: { error: "That is too long." } };
    if (response.status === 429 || response.status >= 500) return null;
    return { status: response.status, content: await response.json() };
  });
  if (status !== 200) throw new Error(content.error);
  return content;
}

// One participant's line to the server. The browser keeps its secret key, and all that is unsent.
export class Session {
  constructor(idParameter) {
    const link = new URLSearchParams(location.search);
    this.arrival = {
      id: [...link].find(([name]) => name.toLowerCase() === idParameter.toLowerCase())?.[1] || null,
      preview: link.get("preview"),
      is_automated: Boolean(navigator.webdriver),
    };
    // Each tab of a preview is a new test run.
    this.storage = this.arrival.preview === null ? localStorage : sessionStorage;
    this.name = `pragmeter ${location.pathname} ${this.arrival.id ?? ""}`;
    this.key = this.storage.getItem(this.name) ?? randomId();
    this.storage.setItem(this.name, this.key);
    this.sending = Promise.resolve();
  }

  // Where the participant stands, after sending whatever a reload has cut off.
  async resume() {
    let state;
    for (const [path, body] of this.unsent)
      state = await this.deliver(path, body).catch(() => null);
    return state ?? this.state();
  }

  state(after) {
    return request(after === undefined ? "state" : `state?after=${after}`, this.key);
  }

  join() {
    return request("join", this.key, this.arrival);
  }

  answer(reply) {
    return this.send("answer", reply).catch((refusal) => {
      tell(refusal.message);
      return this.state();
    });
  }

  move(move) {
    return this.send("move", { id: randomId(), move });
  }

  // Things are sent one after another, so that messages keep their order.
  send(path, body) {
    this.unsent = [...this.unsent, [path, body]];
    const deliver = () => this.deliver(path, body);
    return (this.sending = this.sending.then(deliver, deliver));
  }

  deliver(path, body) {
    const isAnother = ([, other]) => JSON.stringify(other) !== JSON.stringify(body);
    return request(path, this.key, body).finally(
      () => (this.unsent = this.unsent.filter(isAnother)),
    );
  }

  get unsent() {
    return JSON.parse(this.storage.getItem(`${this.name} unsent`) ?? "[]");
  }

  set unsent(requests) {
    this.storage.setItem(`${this.name} unsent`, JSON.stringify(requests));
  }
}
