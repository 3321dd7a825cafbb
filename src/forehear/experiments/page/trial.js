// A listening trial: the sound, the answer, storing it, and any feedback, all on one screen.

import { WAYS } from "./answering.js";
import { button, delay, element, filled, keyedButton, plugin, row } from "./dom.js";
import { proceed } from "./proceeding.js";
import { exampleButtons, soundsOf } from "./screens.js";

const PREPARING_S = 0.12; // for decoding the next sound
// Feedback is up for long enough to be read. So that a short pause keeps its length, only the start
// of that time holds up the next sound.
const READING_S = 1;
const READING_TALLY_S = 3.5;
const BEFORE_NEXT_SOUND_S = 0.4;
const PATIENCE_S = 1.5;
const rounded = (seconds) => Number(Math.max(seconds, 0).toFixed(4));

/**
 * The plugin for whichever trial is due. It is linked to the one before by `session.answeredAt`,
 * and by `session.told`, which is any feedback that is still being read.
 */
export const listening = (session) =>
  plugin("listening", async (display) => {
    const { experiment, player, run } = session;
    const { phase: name, sounds, cue } = run.state;
    const phase = experiment.phases[name];
    const way = WAYS[phase.question.kind];
    const { words, task } = experiment;

    const asked = filled(name === "headphones" ? words.headphones : task.prompt, cue);
    const prompt = element("h1", { className: "prompt" }, way.asksAfter ? words.listen : asked);
    const area = element("div", { dir: "ltr" }); // left is left, in every language
    const { told } = session;
    session.told = null;
    const status = element("div", { className: "status", role: "status" }, told?.verdict);
    display.append(element("section", { className: "trial" }, prompt, area, status));
    if (way.waits) await started(session, area);

    let sound;
    const over = new AbortController();
    const timeOf = (event) => rounded(player.heardAt(event.timeStamp) - sound.onset);
    const keyed = (choice, pressed, options) =>
      keyedButton(choice, pressed, { signal: over.signal, keys: experiment.keys, ...options });
    const { question } = phase;
    const controls = way.draw({ area, question, cue, experiment, player, timeOf, keyed });
    const references = phase.has_references ? await referencesIn(area, session) : null;
    const buffer = await player.decode(sounds[0]);

    const { answeredAt } = session;
    sound = player.play(buffer, (answeredAt ?? player.heardAt()) + phase.pause_s);
    const hearings = run.countHearing();
    const heard = (async () => {
      await told?.read;
      status.replaceChildren(way.asksAfter ? "" : words.listen);
      await player.heardOut(sound);
      prompt.textContent = asked;
      status.replaceChildren();
      references?.enable(true);
    })();
    const given = await controls.answer(heard, sound);
    over.abort();
    references?.enable(false);
    session.answeredAt = player.heardAt();
    await heard;

    const pause_s = answeredAt === null ? null : rounded(sound.onset - answeredAt);
    const answer = { ...given, hearings, pause_s, latency_s: rounded(player.latency) };
    const feedback = await run.send(answer);
    const isInBlock = run.state.phase === name && run.state.place > 0;
    // A chosen trial is known only now, so its sound is fetched during the feedback and the pause.
    const fetched = isInBlock && player.lacks(run.state.sounds) && player.hold(soundsOf(session));
    if (feedback) {
      controls.show?.(feedback);
      const isFollowed = isInBlock && !way.waits;
      await tell(session, status, feedback, { phase, buffer, isFollowed });
    }
    if (fetched) await patiently(fetched, status, session);
    await player.until((session.answeredAt ?? 0) + phase.pause_s, PREPARING_S);
    return answer;
  });

/** Wait for a sound. If that takes long, say why. */
async function patiently(fetched, status, session) {
  const saying = setTimeout(() => {
    session.told = null;
    status.replaceChildren(session.experiment.words.loading);
  }, 1000 * PATIENCE_S);
  await fetched;
  clearTimeout(saying);
}

async function started(session, area) {
  const start = button(session.experiment.words.start, { className: "primary" });
  area.append(row(start));
  await proceed(start, session.experiment);
  area.replaceChildren();
  session.answeredAt = null;
}

/** The examples, within a trial. They can be played only while its answer is awaited. */
async function referencesIn(area, session) {
  const { row, buttons, stop } = await exampleButtons(session);
  function enable(on) {
    for (const each of buttons) each.disabled = !on;
    stop();
  }
  enable(false);
  area.append(row);
  return { enable };
}

/** Show feedback. If another trial follows at once, that goes on showing it. */
async function tell(session, status, feedback, { phase, buffer, isFollowed }) {
  const { words, task } = session.experiment;
  const [className, sign] = feedback.right ? ["right", "✓"] : ["wrong", "✗"];
  const verdict = element("strong", { className }, `${sign} ${words[className]}`);
  const tally = "matches" in feedback && element("p", {}, filled(task.tally, feedback));
  const read = delay(tally ? READING_TALLY_S : READING_S);
  status.append(verdict, tally || "");
  if (phase.replay && !feedback.right) {
    await Promise.all([replay(session, status, feedback, phase, buffer), read]);
  } else if (isFollowed) {
    await delay(BEFORE_NEXT_SOUND_S);
    session.told = { verdict, read };
  } else await read;
}

/** The sound again, over a bar that changes colour where the sound changes. */
async function replay(session, status, { change_s }, phase, buffer) {
  const { player, experiment } = session;
  const caption = change_s === null ? experiment.task.replay_same : experiment.task.replay_changed;
  const cursor = element("span");
  const bar = element("div", { className: "course" }, cursor);
  bar.style.setProperty("--change", `${(100 * (change_s ?? buffer.duration)) / buffer.duration}%`);
  status.append(element("p", {}, caption), bar);
  const sound = player.play(buffer, player.heardAt() + phase.pause_s / 2);
  const timing = { delay: 1000 * (sound.onset - player.heardAt()), duration: 1000 * sound.duration };
  cursor.animate({ left: ["0%", "100%"] }, { ...timing, fill: "both" });
  await player.heardOut(sound);
  session.answeredAt = null;
}
