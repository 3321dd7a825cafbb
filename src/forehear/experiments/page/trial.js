// A listening trial: the sound, the answer, storing it, and any feedback, all on one screen.

import { WAYS } from "./answering.js";
import { button, delay, element, filled, plugin, row } from "./dom.js";
import { proceed } from "./proceeding.js";

const PREPARING_S = 0.12; // for decoding the next sound
const rounded = (seconds) => Number(Math.max(seconds, 0).toFixed(4));

/** The plugin for whichever trial is due. `session.answeredAt` links it to the one before. */
export const listening = (session) =>
  plugin("listening", async (display) => {
    const { experiment, player, run } = session;
    const { phase: name, sounds, cue } = run.state;
    const phase = experiment.phases[name];
    const way = WAYS[phase.question.kind];
    const { words, task } = experiment;

    const asked = filled(name === "headphones" ? words.headphones : task.prompt, cue);
    const prompt = element("h1", { className: "prompt" }, way.asksAfter ? words.listen : asked);
    const area = element("div");
    const status = element("div", { className: "status", role: "status" });
    display.append(element("section", { className: "trial" }, prompt, area, status));
    if (way.waits) await started(session, area);

    let sound;
    const over = new AbortController();
    const timeOf = (event) => rounded(player.heardAt(event.timeStamp) - sound.onset);
    const parts = { area, question: phase.question, cue, experiment, player, timeOf };
    const controls = way.draw({ ...parts, signal: over.signal });
    const buffer = await player.decode(sounds[0]);

    const { answeredAt } = session;
    sound = player.play(buffer, (answeredAt ?? player.heardAt()) + phase.pause_s);
    const hearings = run.countHearing();
    if (!way.asksAfter) status.append(words.listen);
    player.heardOut(sound).then(() => {
      prompt.textContent = asked;
      if (!over.signal.aborted) status.replaceChildren();
    });
    const given = await controls.answer(sound);
    over.abort();
    status.replaceChildren();
    session.answeredAt = player.heardAt();

    const pause_s = answeredAt === null ? null : rounded(sound.onset - answeredAt);
    const answer = { ...given, hearings, pause_s, latency_s: rounded(player.latency) };
    const feedback = await run.send(answer);
    if (feedback) {
      controls.show?.(feedback);
      await tell(session, status, feedback, phase, buffer);
    }
    await player.until((session.answeredAt ?? 0) + phase.pause_s, PREPARING_S);
    return answer;
  });

async function started(session, area) {
  const start = button(session.experiment.words.start, { className: "primary" });
  area.append(row(start));
  await proceed(start, session.experiment);
  area.replaceChildren();
  session.answeredAt = null;
}

async function tell(session, status, feedback, phase, buffer) {
  const { words, task } = session.experiment;
  const [className, sign] = feedback.right ? ["right", "✓"] : ["wrong", "✗"];
  status.append(element("strong", { className }, `${sign} ${words[className]}`));
  if ("matches" in feedback) status.append(element("p", {}, filled(task.tally, feedback)));
  if (phase.replay && !feedback.right) await replay(session, status, feedback, phase, buffer);
  else await delay(phase.pause_s / 3); // to be read, however late it came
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
