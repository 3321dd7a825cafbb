// The screens between trials. Each is `(display, session)`, and ends when the participant goes on.

import { button, clicked, delay, element, filled, prose, row } from "./dom.js";
import { proceed, settle, stepOnEnter } from "./proceeding.js";

const LONGEST_ANSWER = 500;
const REPEAT_GAP_S = 0.4;
const FAREWELL_S = 3;

const primary = (label) => button(label, { className: "primary" });

async function read(display, { experiment }, ...parts) {
  const next = primary(experiment.words.continue);
  display.append(element("section", {}, ...parts, row(next)));
  await proceed(next, experiment);
}

/** Resolves to whether they agree to a new run. They may claim the browser's last one instead. */
export async function consent(display, { experiment, run }) {
  const { words, pages } = experiment;
  const [agree, decline] = [primary(experiment.consent.agree), button(experiment.consent.decline)];
  const claim = button(words.mine, { onclick: () => run.claim() });
  const paragraphs = [words.returning, claim].map((each) => element("p", {}, each));
  const offer = run.unclaimed && element("aside", {}, ...paragraphs, element("hr"));
  display.append(element("section", {}, offer, prose(pages.consent), row(agree, decline)));
  await settle(agree, decline, claim);
  const { target } = await Promise.race([agree, decline, claim].map(clicked));
  return target === agree;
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
    stepOnEnter(form);
    await settle(next);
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
  await Promise.all([player.hold([experiment.volume]), settle()]);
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
  const { examples } = subjectOf(experiment, run.state);
  return [...run.state.sounds, ...examples, ...(question.sounds ?? [])];
}

export async function loading(display, session) {
  const bar = element("progress", { value: 0 });
  const label = element("label", { className: "waiting" }, session.experiment.words.loading, bar);
  display.append(element("section", {}, label));
  await session.player.hold(soundsOf(session), (share) => (bar.value = share));
}

/** Before the headphone check and before the task, and again after a reload. */
export function instructions(display, session) {
  const { pages } = session.experiment;
  const { phase } = session.run.state;
  const text = counted(phase === "headphones" ? pages.headphones : pages.task, session);
  const practice = phase === "training" && counted(pages.training, session);
  return readWithExamples(display, session, [text], practice);
}

/** The end of practice, or a break. */
export function interlude(display, session) {
  const { pages, words } = session.experiment;
  const { block, accuracy } = session.run.state;
  const percent = Math.round(100 * accuracy);
  const score = accuracy !== null && element("p", {}, filled(words.accuracy, { percent }));
  const text = counted(block ? pages.break : pages.test, session);
  return readWithExamples(display, session, [text, score]);
}

/** A page with its numbers filled in. They are those of the test, except in the headphone check. */
function counted(html, { experiment, run }) {
  const { trials, blocks } = subjectOf(experiment, run.state);
  const done = run.state.phase === "test" ? run.state.block : 0;
  return prose(filled(html, { trials, blocks, done }));
}

async function readWithExamples(display, session, above, below) {
  const examples = await exampleButtons(session);
  await read(display, session, ...above, examples.row, below);
  examples.stop();
}

/** A `row` of `buttons` that play the examples, if there are any, and a way to `stop` them. */
export async function exampleButtons({ experiment, player, run }) {
  const { words, task } = experiment;
  let sound = null;
  const labels = run.state.phase === "headphones" ? [words.example] : task.examples;
  const names = subjectOf(experiment, run.state).examples;
  const buffers = await Promise.all(names.map((name) => player.decode(name)));
  const buttons = buffers.map((buffer, n) => {
    const onclick = () => {
      sound?.stop();
      sound = player.play(buffer);
    };
    return button(`▸ ${labels[n]}`, { onclick });
  });
  const row = buttons.length && element("div", { className: "row examples" }, ...buttons);
  return { row, buttons, stop: () => sound?.stop() };
}

/** The last screen stays, so this never resolves. */
export function ending(display, { experiment, run }) {
  const { ending = experiment.pages.declined, link } = run.state ?? {};
  const leave = element("a", { className: "button primary", href: link }, experiment.words.leave);
  display.append(element("section", {}, prose(ending), link && row(leave)));
  if (link) delay(FAREWELL_S).then(() => location.assign(link));
  return new Promise(() => {});
}

/** The phase that the screens speak of. Those of training speak of the test. */
const subjectOf = ({ phases }, { phase }) => phases[phase === "headphones" ? phase : "test"];
