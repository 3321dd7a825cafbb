// Building screens. Strings become text nodes, so nothing that is shown can act as markup.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export const button = (label, properties = {}) =>
  element("button", { type: "button", ...properties }, label);

export const row = (...children) => element("div", { className: "row" }, ...children);

export const filled = (text, values) =>
  text.replace(/\{(\w+)\}/g, (whole, name) => values[name] ?? whole);

/** `html` is the researcher's Markdown, as the server rendered it. Its links keep this page open. */
export function prose(html) {
  const made = element("div", { className: "prose", innerHTML: html });
  for (const link of made.querySelectorAll("a")) link.target = "_blank";
  return made;
}

export const clicked = (target) =>
  new Promise((resolve) => target.addEventListener("click", resolve, { once: true }));

export const delay = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

const SHOWN = { arrowup: "↑", arrowdown: "↓", arrowleft: "←", arrowright: "→", " ": "Space" };

/** Whether a keyboard event is of `key`: by what it types, or by its place, whatever the layout. */
export function isKey(event, key) {
  const names = [event.key, event.code.replace("Digit", "")];
  return key !== "" && names.some((each) => each.toLowerCase() === key.toLowerCase());
}

/**
 * A button that answers to its key too, until `signal` aborts. `pressed(event, device)` comes on
 * release, so that scrolling answers nothing, or with `atOnce`, on contact.
 */
export function keyedButton({ label, key }, pressed, { signal, atOnce = false }) {
  const made = button(label, { className: "answer", disabled: true });
  const name = key.length === 1 ? key.toUpperCase() : key;
  if (key) made.append(element("kbd", {}, SHOWN[key.toLowerCase()] ?? name));

  let device = "mouse";
  made.addEventListener("pointerdown", (event) => {
    device = ["touch", "pen"].includes(event.pointerType) ? event.pointerType : "mouse";
    if (atOnce && !made.disabled) pressed(event, device);
  });
  made.addEventListener("click", (event) => {
    const isByPointer = event.detail > 0;
    if (!(atOnce && isByPointer)) pressed(event, isByPointer ? device : "key");
  });

  function onKey(event) {
    if (!isKey(event, key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat && !made.disabled) pressed(event, "key");
  }
  document.addEventListener("keydown", onKey, { signal });
  // Some browsers click a focused button when Space comes up, which would count twice.
  made.addEventListener("keyup", (event) => isKey(event, key) && event.preventDefault());
  return made;
}

/** A jsPsych plugin whose trial is `show(display, parameters)`, and ends when that does. */
export function plugin(name, show) {
  return class {
    static info = { name, version: "1", parameters: {}, data: {} };

    trial(display, parameters) {
      return show(display, parameters);
    }
  };
}
