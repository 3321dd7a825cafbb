// The ways of answering. Each draws its controls in `area`, and gives:
//   answer(heard, sound)   a promise of the answer to a sound, which is over once `heard` resolves
//   show(feedback)         optionally, a way to mark the controls
// `timeOf(event)` is an event's time from that sound's onset. `keyed` makes a `keyedButton`.

import { delay, element, isPlainPress, row } from "./dom.js";

const FLASH_S = 0.25;

function choice({ area, question, experiment, timeOf, keyed }) {
  const picked = new Map();
  let finish;
  const buttons = new Map(
    question.choices.map((name) => {
      const pressed = (event, device) => {
        if (!picked.delete(name)) picked.set(name, timeOf(event));
        buttons.get(name).setAttribute("aria-pressed", picked.has(name));
        if (picked.size < (question.picks ?? 1)) return;
        enable(false);
        finish({ chosen: [...picked.keys()], times_s: [...picked.values()], device });
      };
      return [name, keyed(experiment.choices[name], pressed)];
    }),
  );
  const enable = (on) => buttons.forEach((each) => (each.disabled = !on));
  area.append(element("div", { className: `row ${question.kind}` }, ...buttons.values()));
  if (question.kind === "rating") area.append(endsOf(experiment));
  return {
    async answer(heard) {
      await heard;
      enable(true);
      return new Promise((resolve) => (finish = resolve));
    },
    show: ({ choices }) => choices.forEach((name) => buttons.get(name).classList.add("right")),
  };
}

/** Presses while the sound plays. It always plays to its end, so pressing saves no time. */
function pressing({ area, question, experiment, player, timeOf, keyed }, { most }) {
  const { window_s = 0 } = question; // for how long after the sound a press still counts
  const answer = { times_s: [] };
  function pressed(event, device) {
    if (timeOf(event) <= 0) return;
    answer.times_s.push(timeOf(event));
    answer.device = device;
    press.setAttribute("aria-pressed", true);
    if (answer.times_s.length >= most) press.disabled = true;
    else delay(FLASH_S).then(() => press.removeAttribute("aria-pressed"));
  }
  const press = keyed(experiment.choices.press, pressed, { atOnce: true });
  area.append(row(press));
  return {
    async answer(_, sound) {
      const duration = sound.duration + window_s;
      press.disabled = false;
      await player.heardOut({ ...sound, duration });
      press.disabled = true;
      return { ...answer, times_s: answer.times_s.filter((time) => time < duration) };
    },
  };
}

function slider({ area, question, cue, experiment, player, timeOf, keyed }) {
  const max = (question.positions ?? question.sounds.length) - 1;
  const range = element("input", { type: "range", min: 0, max });
  range.value = cue.start ?? max / 2;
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
  const moved = question.sounds ? play : () => (confirm.disabled = range.disabled);
  range.addEventListener("input", moved);
  // A press counts once the slider has jumped there.
  range.addEventListener("pointerdown", (event) => isPlainPress(event) && delay(0).then(moved));

  async function pressed(event, device) {
    range.disabled = confirm.disabled = true;
    const answer = { position: Number(range.value), times_s: [timeOf(event)], device };
    await last?.ended;
    finish(answer);
  }
  const confirm = keyed(experiment.choices.confirm, pressed);
  const parts = [range, endsOf(experiment), row(confirm)];
  const controls = element("div", { className: "slider unseen" }, ...parts);
  area.append(controls);
  return {
    async answer(heard) {
      await heard;
      controls.classList.remove("unseen");
      range.focus();
      return new Promise((resolve) => (finish = resolve));
    },
  };
}

/** The words for the two ends of a rating or a slider. */
function endsOf({ task }) {
  const ends = task.ends.map((end) => element("span", { dir: "auto" }, end));
  return element("div", { className: "row ends" }, ...ends);
}

// `asksAfter`: the prompt comes only when the sound is over. `waits`: the participant starts it.
export const WAYS = {
  choice: { draw: choice },
  speeded: { draw: (parts) => pressing(parts, { most: 1 }) },
  matches: { draw: (parts) => pressing(parts, { most: 2000 }), waits: true },
  slider: { draw: slider, asksAfter: true },
  buttons: { draw: choice },
  rating: { draw: choice },
  scale: { draw: slider },
  press: { draw: (parts) => pressing(parts, { most: 1 }) },
};
