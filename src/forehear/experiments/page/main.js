// The jsPsych timeline. It loops over whatever the server says is due, and so resumes anywhere.

import { Player } from "./audio.js";
import { element, plugin } from "./dom.js";
import { connection, requestJson } from "./network.js";
import { Run } from "./run.js";
import * as screens from "./screens.js";
import { listening } from "./trial.js";

function timeline(session, showProgress) {
  const { run, player } = session;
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
  // Only the test has breaks.
  const part = () => (run.state.phase === "test" ? run.state.block : run.state.phase);
  const joining = [
    { ...screen(screens.consent), on_finish: ({ result }) => (agreed = result) },
    when(() => agreed, screen(screens.questions)),
  ];
  const trials = {
    timeline: [
      when(() => player.lacks(screens.soundsOf(session)), screen(screens.loading)),
      when(() => part() !== introduced, screen(screens.introduction)),
      { type: listening(session), on_start: () => (introduced = part()), on_finish: showProgress },
    ],
    loop_function: isGoing,
  };
  return [
    { ...when(isGoing, screen(screens.resumed)), on_timeline_start: showProgress },
    when(() => !run.state, ...joining),
    when(isGoing, screen(screens.volume), trials),
    { ...screen(screens.ending), on_start: showProgress },
  ];
}

async function main() {
  const experiment = await requestJson("api/experiment");
  const { words } = experiment;
  document.title = words.title;
  document.documentElement.lang = words.language;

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
    await jsPsych.run(timeline(session, showProgress));
  } catch (error) {
    const text = error.status === 409 ? words.elsewhere : words.broken;
    tell("");
    display.replaceChildren(element("p", { className: "trouble", role: "alert" }, text));
    console.error(error);
  }
}

main();
