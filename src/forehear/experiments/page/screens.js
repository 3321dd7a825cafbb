// The screens between trials. Each is `(display, session)`, and ends when the participant goes on.

import { button, clicked, delay, element, filled, prose, row } from "./dom.js";

const LONGEST_ANSWER = 500;
const REPEAT_GAP_S = 0.4;
const FAREWELL_S = 3;

const primary = (label) => button(label, { className: "primary" });

async function read(display, { experiment }, ...parts) {
  const next = primary(experiment.words.continue);
  display.append(element("section", {}, ...parts, row(next)));
  next.focus({ preventScroll: true });
  await clicked(next);
}

/** Resolves to whether they agree. */
export function consent(display, { experiment }) {
  const [agree, decline] = [primary(experiment.consent.agree), button(experiment.consent.decline)];
  display.append(element("section", {}, prose(experiment.pages.consent), row(agree, decline)));
  return Promise.race([clicked(agree).then(() => true), clicked(decline).then(() => false)]);
}

export async function questions(display, { experiment, run }) {
  const fields = Object.entries(experiment.questions).map(([name, question]) => {
    const input = element("input", { name, maxLength: LONGEST_ANSWER, autocomplete: "off" });
    return element("label", {}, question, input);
  });
  const next = element("button", { className: "primary" }, experiment.words.continue);
  const form = element("form", {}, ...fields, row(next));
  if (fields.length) {
    display.append(element("section", {}, prose(experiment.pages.questions), form));
    await new Promise((resolve) => {
      form.addEventListener("submit", (event) => resolve(event.preventDefault()));
    });
    next.disabled = true;
  }
  await run.join(Object.fromEntries(new FormData(form)));
}

export const resumed = (display, session) =>
  read(display, session, prose(session.experiment.pages.resumed));

export async function volume(display, { experiment, player }) {
  const { words, pages } = experiment;
  const [toggle, next] = [button(words.play, { disabled: true }), primary(words.continue)];
  next.disabled = true;
  display.append(element("section", {}, prose(pages.volume), row(toggle, next)));
  await player.hold([experiment.volume]);
  const buffer = await player.decode(experiment.volume);

  let sound = null;
  function repeat(at) {
    const own = (sound = player.play(buffer, at));
    own.ended.then(() => sound === own && repeat(own.onset + own.duration + REPEAT_GAP_S));
  }
  function stop() {
    sound?.stop();
    sound = null;
  }
  toggle.addEventListener("click", () => {
    if (sound) stop();
    else repeat();
    toggle.textContent = sound ? words.stop : words.play;
    next.disabled = false;
  });
  toggle.disabled = false;
  await clicked(next);
  stop();
}

/** What the block that is due needs: its trials' sounds, the examples, and the slider's. */
export function soundsOf({ experiment, run }) {
  const { question } = experiment.phases[run.state.phase];
  return [...run.state.sounds, ...examplesOf(experiment, run.state), ...(question.sounds ?? [])];
}

export async function loading(display, session) {
  const bar = element("progress", { value: 0 });
  const label = element("label", { className: "waiting" }, session.experiment.words.loading, bar);
  display.append(element("section", {}, label));
  await session.player.hold(soundsOf(session), (share) => (bar.value = share));
}

/** Before a phase, at a break, and after a reload. */
export async function introduction(display, session) {
  const { experiment, player, run } = session;
  const { pages, words, task, phases } = experiment;
  const { phase, block, blocks, accuracy } = run.state;
  const counts = { done: block, blocks, trials: phases[phase].trials };

  let html = pages.task;
  if (phase === "headphones") html = pages.headphones;
  else if (phase === "test" && session.isInstructed) html = block ? pages.break : pages.test;
  session.isInstructed = phase !== "headphones";

  let sound = null;
  const labels = phase === "headphones" ? [words.example] : task.examples;
  const buffers = await Promise.all(examplesOf(experiment, run.state).map((e) => player.decode(e)));
  const examples = buffers.map((buffer, n) => {
    const onclick = () => {
      sound?.stop();
      sound = player.play(buffer);
    };
    return button(`▸ ${labels[n]}`, { onclick });
  });
  const percent = Math.round(100 * accuracy);
  const isScored = phase === "test" && accuracy !== null;
  const score = isScored && element("p", {}, filled(words.accuracy, { percent }));
  const buttons = examples.length && element("div", { className: "row examples" }, ...examples);
  const practice = phase === "training" && prose(pages.training);
  await read(display, session, prose(filled(html, counts)), score, buttons, practice);
  sound?.stop();
}

/** The last screen stays, so this never resolves. */
export function ending(display, { experiment, run }) {
  const { ending = experiment.pages.declined, link } = run.state ?? {};
  const leave = element("a", { className: "button primary", href: link }, experiment.words.leave);
  display.append(element("section", {}, prose(ending), link && row(leave)));
  if (link) delay(FAREWELL_S).then(() => location.assign(link));
  return new Promise(() => {});
}

const examplesOf = ({ phases }, { phase }) =>
  phases[phase === "headphones" ? phase : "test"].examples;
