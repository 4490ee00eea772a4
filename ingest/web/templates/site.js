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

for (const box of document.querySelectorAll(".copyable")) {
  const text = box.querySelector("pre");
  const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
  button.addEventListener("click", async () => {
    getSelection().selectAllChildren(text);
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected"; // where the browser allows no clipboard
    }
  });
  box.append(button);
}
