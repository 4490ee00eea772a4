/* ingest: one search for benchmarks, users and submission numbers. The address keeps it. */

const form = document.getElementById("search");
const fields = ["q", "source", "collection"].map((name) => form.elements[name]);

// Letter case, accents and punctuation don't count, so "qk-norm" finds qk_norm.
const simplified = (text) =>
  text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[^\p{L}\p{N}\p{S}]+/gu, " ").trim();

const sections = [...document.querySelectorAll("[data-source]")].map((section) => ({
  section,
  rows: [...section.querySelectorAll("tbody tr")].map((row) => ({
    row,
    collections: row.dataset.collections.split("|"),
    text: simplified(`${row.cells[0].textContent} ${row.dataset.words} ${section.dataset.source}`),
  })),
}));

// The index of users and submissions can be large, so it is loaded for the first search.
let indexScript;
function loadIndex() {
  indexScript ??= document.head.appendChild(
    Object.assign(document.createElement("script"), { src: "search-index.js", onload: search }),
  );
}

function list(id, found) {
  const section = document.getElementById(id);
  section.hidden = found.length === 0;
  section.querySelector("ul").replaceChildren(
    ...found.map(({ text, href, about }) => {
      const item = document.createElement("li");
      const link = Object.assign(document.createElement("a"), { href });
      link.append(Object.assign(document.createElement("bdi"), { textContent: text }));
      item.append(link, " ", Object.assign(document.createElement("span"), { className: "sub", textContent: about }));
      return item;
    }),
  );
  return found.length;
}

function search() {
  const [query, source, collection] = fields.map((field) => field.value);
  const words = simplified(query).split(" ").filter(Boolean);
  const fits = (text) => words.every((word) => text.includes(word));
  const inSource = (name) => !source || name === source;
  let benchmarks = 0;
  for (const { section, rows } of sections) {
    for (const { row, text, collections } of rows) {
      row.hidden = !(inSource(section.dataset.source) && (!collection || collections.includes(collection)) && fits(text));
    }
    const shown = rows.filter(({ row }) => !row.hidden).length;
    section.hidden = shown === 0;
    section.querySelector(".count").textContent = shown.toLocaleString("en");
    benchmarks += shown;
  }
  if (words.length) loadIndex();
  const index = (words.length && window.searchIndex) || { users: [], results: [] };
  const number = query.trim().replace(/^.*[/#\s]/, "");
  const results = index.results
    .filter(([id, key]) => id === number && inSource(key.split("/")[0]))
    .map(([id, key, path]) => ({ text: key, href: `records/${path ?? key}.html`, about: `submission ${id}` }));
  const users = index.users
    .filter(([name, id, from]) => inSource(from) && (id === query.trim() || fits(simplified(name))))
    .map(([name, id, from, href]) => ({ text: name, href, about: id ? `user ${id} of ${from}` : from }));
  const counts = { benchmark: benchmarks, user: list("users", users), submission: list("results", results) };
  const found = Object.entries(counts).filter(([, count]) => count);
  form.querySelector("output").value =
    found.map(([noun, count]) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`).join(", ") ||
    "Nothing found";
}

function readAddress() {
  const asked = new URLSearchParams(location.search);
  for (const field of fields) field.value = asked.get(field.name) ?? "";
  search();
}

form.addEventListener("input", () => {
  const asked = new URLSearchParams(fields.filter((field) => field.value).map((field) => [field.name, field.value]));
  history.replaceState(null, "", asked.size ? `?${asked}` : location.pathname);
  search();
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("pageshow", readAddress);
form.hidden = false;
readAddress();
