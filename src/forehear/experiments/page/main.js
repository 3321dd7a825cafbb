// The jsPsych timeline. It loops over whatever the server says is due, and so resumes anywhere.

import { Player, Undecodable } from "./audio.js";
import { element, plugin } from "./dom.js";
import { connection, requestJson } from "./network.js";
import { Run } from "./run.js";
import * as screens from "./screens.js";
import { listening } from "./trial.js";

// The words for each of the server's refusals that a participant can meet in the normal course.
const TROUBLES = { 403: "removed", 409: "elsewhere", 412: "changed" };

function timeline(session, showProgress) {
  const { experiment, run, player } = session;
  const when = (condition, ...timeline) => ({ timeline, conditional_function: condition });
  const screen = (show) => ({
    type: plugin(show.name, async (display) => {
      session.answeredAt = null;
      window.scrollTo(0, 0);
      return { result: await show(display, session) };
    }),
  });

  let agreed = false;
  let introduced = null;
  const isGoing = () => run.state && !run.isOver;
  const isResuming = () => isGoing() && !agreed;
  // Only the test has breaks.
  const part = () => (run.state.phase === "test" ? run.state.block : run.state.phase);
  const joining = [
    { ...screen(screens.consent), on_finish: ({ result }) => (agreed = result) },
    when(() => agreed, screen(screens.questions)),
  ];
  let instructed = null;
  const activity = () => (run.state.phase === "headphones" ? "headphones" : "task");
  // This follows from the run's state alone, so a reload loses neither a break nor practice's end.
  const isBetweenBlocks = ({ phase, block, place }) =>
    phase === "test" && place === 0 && (block > 0 || "training" in experiment.phases);
  const introduction = [
    when(() => activity() !== instructed, {
      ...screen(screens.instructions),
      on_finish: () => (instructed = activity()),
    }),
    when(() => isBetweenBlocks(run.state), screen(screens.interlude)),
  ];
  const trials = {
    timeline: [
      when(() => player.lacks(screens.soundsOf(session)), screen(screens.loading)),
      when(() => part() !== introduced, ...introduction),
      { type: listening(session), on_start: () => (introduced = part()), on_finish: showProgress },
    ],
    loop_function: isGoing,
  };
  return [
    when(() => !run.state, ...joining),
    { ...when(isResuming, screen(screens.resumed)), on_timeline_start: showProgress },
    when(isGoing, screen(screens.volume), trials),
    { ...screen(screens.ending), on_start: showProgress },
  ];
}

async function main() {
  const experiment = await requestJson("api/experiment");
  const { words } = experiment;

  const notice = document.querySelector("#notice");
  const tell = (text) => Object.assign(notice, { textContent: text, hidden: !text });
  connection.addEventListener("lost", () => tell(words.offline));
  connection.addEventListener("found", () => tell(""));

  const display = document.querySelector("main");
  try {
    const run = new Run(experiment);
    await run.resume();
    const session = { experiment, run, player: new Player(), answeredAt: null };
    display.replaceChildren();
    const jsPsych = initJsPsych({
      display_element: display,
      show_progress_bar: true,
      auto_update_progress_bar: false,
      message_progress_bar: element("span", {}, words.progress).innerHTML,
    });
    const showProgress = () => (jsPsych.progressBar.progress = run.state?.progress ?? 0);
    await Promise.race([jsPsych.run(timeline(session, showProgress)), session.player.failure]);
  } catch (error) {
    const trouble = error instanceof Undecodable ? "undecodable" : TROUBLES[error.status];
    const text = words[trouble ?? "broken"];
    tell("");
    display.replaceChildren(element("p", { className: "trouble", role: "alert" }, text));
    console.error(error);
  }
}

main();
