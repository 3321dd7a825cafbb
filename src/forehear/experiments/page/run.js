// This participant's run. The server knows where it stands; the browser keeps only its key, and
// an answer that is not yet known to be stored.

import { participantId, query } from "./link.js";
import { Refusal, requestJson } from "./network.js";

export class Run {
  /** What is due, or null before consent. */
  state = null;
  /** With no id in the link, the state of this browser's last run, which may be someone else's. */
  unclaimed = null;
  #participant;
  #edition;
  #slot;
  #kept;

  constructor({ identity, id_parameter, edition }) {
    this.#participant = participantId(id_parameter);
    this.#edition = edition;
    this.#slot = `forehear ${identity} ${this.#participant}`;
  }

  get isOver() {
    return "ending" in this.state;
  }

  async resume() {
    this.#kept = this.#read();
    if (!this.#kept) return;
    this.state = await this.#ask("api/run");
    const { step, answer } = this.#kept;
    if (answer && this.state?.step === step) await this.send(answer);
    if (!this.#participant) [this.unclaimed, this.state] = [this.state, null];
  }

  claim() {
    this.state = this.unclaimed;
  }

  async join(answers) {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    const key = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    // Another window may have joined meanwhile, but only an id shows that it was the same person.
    this.#kept = (this.#participant && this.#read()) || { key };
    this.#keep({});
    const joining = { participant: this.#participant, edition: this.#edition, query, answers };
    this.state = await this.#ask("api/run", joining);
  }

  /** How often the trial that is due has now been started. A reload starts it again. */
  countHearing() {
    const { step } = this.state;
    const hearings = 1 + ((this.#kept.step === step && this.#kept.hearings) || 0);
    this.#keep({ step, hearings });
    return hearings;
  }

  /** Resolves to any feedback, once the answer is stored. */
  async send(answer) {
    const { step } = this.state;
    this.#keep({ step, answer });
    try {
      const { feedback, state } = await this.#ask(`api/run/trials/${step}`, answer);
      this.state = state;
      return feedback;
    } catch (error) {
      if (error instanceof Refusal) this.#keep({}); // or every reload would be refused too
      throw error;
    }
  }

  #ask(path, body) {
    const headers = { authorization: `Bearer ${this.#kept.key}` };
    const sending = body && { method: "PUT", body: JSON.stringify(body) };
    return requestJson(path, { headers, cache: "no-store", ...sending });
  }

  // Where storage is forbidden the run still works, but cannot outlive a reload.
  #read() {
    try {
      return JSON.parse(localStorage.getItem(this.#slot));
    } catch {
      return null;
    }
  }

  #keep(values) {
    this.#kept = { key: this.#kept.key, ...values };
    try {
      localStorage.setItem(this.#slot, JSON.stringify(this.#kept));
    } catch {
      // See #read.
    }
  }
}
