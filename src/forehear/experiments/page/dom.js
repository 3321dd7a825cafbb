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

const ARROWS = { arrowup: "↑", arrowdown: "↓", arrowleft: "←", arrowright: "→" };

/** A key as its button shows it. `names` has the researcher's words for keys, by lower-case name. */
function keyCap(key, names) {
  const name = key === " " ? "Space" : key;
  const word = names[name.toLowerCase()] ?? ARROWS[name.toLowerCase()];
  const cap = element("kbd", { dir: "auto" }, word ?? name);
  // A letter such as ß has no capital of its own. The rest follow the page's language.
  const hasCapital = name.length === 1 && name.toUpperCase().toLowerCase() === name;
  if (word === undefined && hasCapital) cap.style.textTransform = "uppercase";
  return cap;
}

/** Whether a pointer's event is a plain press, and not one that asks for the context menu. */
export const isPlainPress = (event) => event.button === 0 && !event.ctrlKey;

/** Whether a keyboard event is of `key`: by what it types, or by its place, whatever the layout. */
export function isKey(event, key) {
  const names = [event.key, event.code.replace("Digit", "")];
  return key !== "" && names.some((each) => each.toLowerCase() === key.toLowerCase());
}

/**
 * A button that answers to its key too, until `signal` aborts. `pressed(event, device)` comes on
 * release, so that scrolling answers nothing, or with `atOnce`, on contact.
 */
export function keyedButton({ label, key }, pressed, { signal, keys = {}, atOnce = false }) {
  const made = button(label, { className: "answer", dir: "auto", disabled: true });
  if (key && key !== label) made.append(keyCap(key, keys));

  let device = "mouse";
  made.addEventListener("pointerdown", (event) => {
    device = ["touch", "pen"].includes(event.pointerType) ? event.pointerType : "mouse";
    if (atOnce && isPlainPress(event) && !made.disabled) pressed(event, device);
  });
  made.addEventListener("contextmenu", (event) => event.preventDefault()); // it would take the keys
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
