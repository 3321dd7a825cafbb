// The report reads without this script, which copies the methods and unfolds the tables for print.
const button = document.getElementById("copy");
if (button) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const methods = document.getElementById("paste");
    try {
      await navigator.clipboard.writeText(methods.innerText);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(methods);
      button.textContent = "Selected: now copy it";
    }
  });
}

addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  const show = (isOpen) => folded.forEach((details) => (details.open = isOpen));
  show(true);
  addEventListener("afterprint", () => show(false), { once: true });
});
