// Going on from a screen. Nothing that was meant for the screen before may do it.

import { clicked, delay, isKey } from "./dom.js";

const DOUBLE_CLICK_S = 0.5;

/** Enable new buttons only once the second half of a double click can no longer land on them. */
export async function settle(...buttons) {
  for (const each of buttons) each.disabled = true;
  await delay(DOUBLE_CLICK_S);
  for (const each of buttons) each.disabled = false;
}

/** Wait for a press of `next`. It takes the focus, but ignores answer keys and held keys. */
export async function proceed(next, { choices }) {
  let hasTabbed = false; // which is deliberate, and the only way if Enter and Space both answer
  function filter(event) {
    const isAnswer = Object.values(choices).some(({ key }) => isKey(event, key));
    if (event.repeat || (isAnswer && !hasTabbed)) event.preventDefault();
    else hasTabbed ||= event.key === "Tab";
  }
  for (const type of ["keydown", "keyup"]) next.addEventListener(type, filter);
  await settle(next);
  next.focus({ preventScroll: true });
  await clicked(next);
}

/** Make Enter go to a form's next control, and not send it with the rest unanswered. */
export function stepOnEnter(form) {
  const controls = [...form.elements];
  form.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    const following = controls[controls.indexOf(event.target) + 1];
    if (following || event.repeat) event.preventDefault();
    if (!event.repeat) following?.focus();
  });
}
