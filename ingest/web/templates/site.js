/* ingest: what scripts add to every page. Each page can be read without them. */

// A static copy says how old it is.
const notice = document.querySelector(".copy");
const written = Date.parse(getComputedStyle(notice).getPropertyValue("--written").replace(/["\s]/g, ""));
const days = Math.floor((Date.now() - written) / 864e5);
if (days >= 1) {
  notice.textContent = `That was ${days === 1 ? "a day" : `${days} days`} ago, so any figure may be out of date.`;
  notice.classList.add("notice", "warning");
}

// A source that was fresh when the page was written is not fresh for ever.
for (const card of document.querySelectorAll("[data-last-success]")) {
  if (Date.now() - Date.parse(card.dataset.lastSuccess) > card.dataset.staleAfter * 1000) {
    Object.assign(card.querySelector(".badge"), { className: "badge bad", textContent: "stale" });
    document.querySelector("[data-while-fresh]")?.remove();
  }
}

// A button says "Copied" for a moment, and only while its text is the last that was copied.
let resetButton = () => {};
for (const box of document.querySelectorAll(".copyable")) {
  const text = box.querySelector("pre");
  const button = Object.assign(document.createElement("button"), { type: "button" });
  const say = (word) => {
    button.textContent = word;
    button.setAttribute("aria-label", `${word}: ${text.getAttribute("aria-label")}`);
  };
  say("Copy");
  button.setAttribute("aria-live", "polite");
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    let outcome = "Copied";
    try {
      await navigator.clipboard.writeText(text.textContent);
    } catch {
      outcome = "Selected"; // where the browser allows no clipboard
    }
    resetButton();
    say(outcome);
    const timer = setTimeout(() => resetButton(), 2000);
    resetButton = () => {
      clearTimeout(timer);
      say("Copy");
    };
  });
  box.append(button);
}

// The history entry remembers which lists were unfolded. Once they are open again, the browser finds the place itself.
// A served page may have gained or lost a list since then, and the positions would then name the wrong ones.
const folds = [...document.querySelectorAll("details")];
if (history.state?.unfolded?.length === folds.length) {
  folds.forEach((fold, at) => (fold.open = history.state.unfolded[at]));
}
function rememberFolds() {
  history.replaceState({ ...history.state, unfolded: folds.map((fold) => fold.open) }, "");
}
addEventListener("click", (event) => event.target.closest("a") && rememberFolds());
addEventListener("toggle", rememberFolds, true);

// The address says which GPU is shown, so the way past the menu must not change it.
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  Object.assign(document.querySelector("main"), { tabIndex: -1 }).focus();
});
