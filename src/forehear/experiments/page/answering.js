// The ways of answering. Each draws its controls in `area`, and gives:
//   answer(sound)    a promise of the answer to a sound that has been started
//   show(feedback)   optionally, a way to mark the controls
// `timeOf(event)` is an event's time from that sound's onset.

import { delay, element, keyedButton, row } from "./dom.js";

const FLASH_S = 0.25;

function choice({ area, question, experiment, player, timeOf, signal }) {
  const picked = new Map();
  let finish;
  const buttons = new Map(
    question.choices.map((name) => {
      const pressed = (event, device) => {
        if (!picked.delete(name)) picked.set(name, timeOf(event));
        buttons.get(name).setAttribute("aria-pressed", picked.has(name));
        if (picked.size < question.picks) return;
        enable(false);
        finish({ chosen: [...picked.keys()], times_s: [...picked.values()], device });
      };
      return [name, keyedButton(experiment.choices[name], pressed, { signal })];
    }),
  );
  const enable = (on) => buttons.forEach((each) => (each.disabled = !on));
  area.append(row(...buttons.values()));
  return {
    async answer(sound) {
      await player.heardOut(sound);
      enable(true);
      return new Promise((resolve) => (finish = resolve));
    },
    show: ({ choices }) => choices.forEach((name) => buttons.get(name).classList.add("right")),
  };
}

/** Presses while the sound plays. It always plays to its end, so pressing saves no time. */
function pressing({ area, experiment, player, timeOf, signal }, { most }) {
  const answer = { times_s: [] };
  function pressed(event, device) {
    if (timeOf(event) <= 0) return;
    answer.times_s.push(timeOf(event));
    answer.device = device;
    press.setAttribute("aria-pressed", true);
    if (answer.times_s.length >= most) press.disabled = true;
    else delay(FLASH_S).then(() => press.removeAttribute("aria-pressed"));
  }
  const press = keyedButton(experiment.choices.press, pressed, { signal, atOnce: true });
  area.append(row(press));
  return {
    async answer(sound) {
      press.disabled = false;
      await player.heardOut(sound);
      press.disabled = true;
      return { ...answer, times_s: answer.times_s.filter((time) => time < sound.duration) };
    },
  };
}

function slider({ area, question, cue, experiment, player, timeOf, signal }) {
  const range = element("input", { type: "range", min: 0, max: question.sounds.length - 1 });
  range.value = cue.start;
  range.ariaLabel = experiment.task.ends.join(" – ");
  let finish, last;
  let isPlaying = false;

  // One sound at a time, and the last is always that of where the slider rests.
  async function play() {
    if (isPlaying) return;
    isPlaying = true;
    for (let position; position !== range.value && !range.disabled; ) {
      position = range.value;
      const buffer = await player.decode(question.sounds[position]);
      if (!range.disabled) await (last = player.play(buffer)).ended;
      confirm.disabled = range.disabled;
    }
    isPlaying = false;
  }
  range.addEventListener("input", play);
  range.addEventListener("pointerdown", () => delay(0).then(play)); // once it has jumped there

  function pressed(event, device) {
    range.disabled = confirm.disabled = true;
    const answer = { position: Number(range.value), times_s: [timeOf(event)], device };
    last.ended.then(() => finish(answer));
  }
  const confirm = keyedButton(experiment.choices.confirm, pressed, { signal });
  const ends = experiment.task.ends.map((end) => element("span", {}, end));
  const controls = element("div", { className: "slider unseen" }, range, row(...ends), row(confirm));
  area.append(controls);
  return {
    async answer(sound) {
      await player.heardOut(sound);
      controls.classList.remove("unseen");
      range.focus();
      return new Promise((resolve) => (finish = resolve));
    },
  };
}

// `asksAfter`: the prompt comes only when the sound is over. `waits`: the participant starts it.
export const WAYS = {
  choice: { draw: choice },
  speeded: { draw: (parts) => pressing(parts, { most: 1 }) },
  matches: { draw: (parts) => pressing(parts, { most: 2000 }), waits: true },
  slider: { draw: slider, asksAfter: true },
};
