/* ingest: one search for benchmarks, users, implementations, submission numbers and digests. The address keeps it. */

const MOST_ROWS = 8; // of each source, unless only one is left
const MOST_HITS = 4; // of each other kind, before the rest are folded
const form = document.getElementById("search");
const fields = ["q", "source", "collection", "gpu", "dtype"].map((name) => form.elements[name]);

// The files of the index are scripts, each of which adds itself to this object.
window.searchFiles = {};
const loading = {};
function load(path) {
  return (loading[path] ??= new Promise((resolve, reject) => {
    const onerror = () => {
      delete loading[path];
      reject(new Error(`The search could not load ${path}. Load this page again.`));
    };
    document.head.append(element("script", { src: path, onload: () => resolve(searchFiles[path]), onerror }));
  }));
}

// Matching. These functions follow names.py and questions/search/, and a test compares the two.

// Going through upper case folds as Python's casefold does: ß becomes ss.
const squashed = (text) => text.toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ").replace(/[^\p{L}\p{N}]+/gu, "");
const missingWords = (words, text) => words.filter((word) => !text.includes(word));
const withoutAccents = (text) => squashed(text.normalize("NFKD"));
const SIZE = /=|^\d+([x×*]\d+)+$/i;

function understand(asked, index) {
  const understood = { words: [], cards: [], dtypes: [], sizes: [] };
  const meaning = (spellings, text) => Object.hasOwn(spellings, squashed(text)) && spellings[squashed(text)];
  if (asked.gpu) understood.cards.push(meaning(index.gpus, asked.gpu) || []);
  if (asked.dtype) understood.dtypes.push(meaning(index.dtypes, asked.dtype) || []);
  const terms = asked.q.replace(/\s*=\s*/g, "=").split(/\s+/).filter(squashed);
  while (terms.length) {
    const cardsIn = (length) => meaning(index.gpus, terms.slice(0, length).join("").replace(/^\d+x/i, ""));
    let length = Math.min(terms.length, 10); // a GPU's name may have several words
    while (length > 1 && !cardsIn(length)) length--;
    if (SIZE.test(terms[0])) understood.sizes.push(terms[0]);
    else if (cardsIn(length)) understood.cards.push(cardsIn(length));
    else if (meaning(index.dtypes, terms[0])) understood.dtypes.push(meaning(index.dtypes, terms[0]));
    else understood.words.push(squashed(terms[0]));
    terms.splice(0, length);
  }
  return understood;
}

const admitsGpu = (understood, gpu) => understood.cards.every((cards) => cards.includes(gpu));

// Besides what `find` looks in, the words may be in the name of one of those who submitted a measurement.
function fittingMeasurements(benchmark, understood) {
  const unnamed = missingWords(understood.words, benchmark.text);
  return benchmark.measurements.filter(([gpu, dtypes, text, implementation, wholeWords, people]) => {
    if (!admitsGpu(understood, gpu)) return false;
    if (!understood.dtypes.every((kinds) => kinds.some((kind) => dtypes.includes(kind)))) return false;
    const rest = missingWords(unnamed, `${text} ${squashed(implementation)}`).filter((word) => !wholeWords.split(" ").includes(word));
    return !rest.length || people.some((name) => !missingWords(rest, squashed(name)).length);
  });
}

// A benchmark that has no results can still be found by its name, and by the GPU of its board.
function rowFits(row, benchmark, understood) {
  if (row.gpu && !admitsGpu(understood, row.gpu)) return false;
  const isNamed = !missingWords(understood.words, benchmark.text).length || understood.words.join(" ") === benchmark.id;
  if (isNamed && !understood.dtypes.length && (row.gpu || !understood.cards.length)) return true;
  return fittingMeasurements(benchmark, understood).length > 0;
}

// The hits that are not benchmarks. Each has its source, the link's text and address, and what follows the link.

// Implementations, and the people of a source that is no contest, have no pages. They lead to their benchmarks.
function hitsWithoutPages(asked, understood, benchmarks, namesOf, kindOf) {
  const found = new Map();
  const hasAWord = (name) => understood.words.some((word) => squashed(name).includes(word));
  for (const benchmark of benchmarks) {
    for (const name of fittingMeasurements(benchmark, understood).flatMap(namesOf).filter(hasAWord)) {
      const id = `${benchmark.source}/${name}`;
      if (!found.has(id)) found.set(id, { source: benchmark.source, text: name, on: new Set() });
      found.get(id).on.add(benchmark);
    }
  }
  const closestFirst = [...found.values()].sort((one, other) => one.text.length - other.text.length);
  return closestFirst.map(({ source, text, on }) => {
    const [first] = on;
    const others = asked.q.split(/\s+/).filter((term) => !squashed(text).includes(squashed(term)));
    const href = on.size === 1 ? first.href : address({ ...asked, source, q: [...others, squashed(text)].join(" ") });
    return { source, text, href, kind: kindOf(source), about: `on ${first.name}${on.size > 1 ? " and others" : ""}` };
  });
}

function userHits(query, index) {
  const words = query.split(/\s+/).map(withoutAccents).filter(Boolean);
  const isNamed = (name) => (words.length ? !missingWords(words, withoutAccents(name)).length : name.includes(query));
  return index.users
    .filter(([name, id]) => query && (id === query || isNamed(name)))
    .sort(([one], [other]) => one.length - other.length)
    .map(([text, id, source, href]) => ({ source, text, href, kind: index.sources[source].people, about: id && id !== text && `id ${id}` }));
}

// A digest may be anywhere in the text, so a whole citation can be pasted. A number is last, as in a record's key.
async function resultHits(query, index) {
  const width = index.shardWidth;
  const hit = (entry, kind) => ({
    ...entry,
    kind,
    source: entry.key.split("/")[0],
    text: entry.key,
    href: `records/${entry.path ?? entry.key}.html`,
  });
  const hits = [];
  const [, before, number] = query.match(/^(.*[/#\s])?(\d[\d.-]*)$/) ?? [];
  if (number) {
    const digits = number.replace(/\D/g, "").padStart(width, "0");
    const words = (before ?? "").split(/\s+/).map(squashed);
    const fits = (entry) => !missingWords(words, `submission ${squashed(entry.key)} ${squashed(entry.about)}`).length;
    const shard = await load(`records/by-number-${digits.slice(digits.length - width)}.js`);
    hits.push(...shard.filter((entry) => entry.name === number && fits(entry)).map((entry) => hit(entry, `submission ${number}`)));
  }
  const lowered = query.toLowerCase();
  const [, digest] = lowered.match(/sha256:([0-9a-f]{4,})/) ?? lowered.match(/(?:^|-)([0-9a-f]{8,})$/) ?? [];
  if (digest) {
    const shard = await load(`records/by-digest-${digest.slice(0, width)}.js`);
    const found = shard.filter((entry) => entry.name.startsWith(digest));
    hits.push(...found.map((entry) => hit(entry, entry.isEarlier ? "result that once had this digest," : "result with this digest,")));
  }
  return hits;
}

// Showing what was found

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const filled = (asked) => new URLSearchParams(Object.entries(asked).filter(([, value]) => value));
const address = (asked) => (filled(asked).size ? `?${filled(asked)}` : location.pathname);

function hitLine({ source, text, href, kind, about, state, reason }, index) {
  const { title, isCatalog } = index.sources[source];
  const line = element("li", {}, element("a", { href }, element("bdi", {}, text)));
  if (state) line.append(" ", element("span", { className: "badge bad" }, state));
  const parts = [reason, `${kind[0].toUpperCase()}${kind.slice(1)} ${isCatalog ? "copied into" : "at"} ${title}`, about].filter(Boolean);
  line.append(element("p", { className: "sub dotted" }, ...parts.map((part) => element("span", {}, element("bdi", {}, part)))));
  return line;
}

function showHits(id, hits, asked, index) {
  const lines = hits
    .filter(({ source }) => !asked.source || source === asked.source)
    .sort((one, other) => index.sources[one.source].isCatalog - index.sources[other.source].isCatalog)
    .map((hit) => hitLine(hit, index));
  const section = document.getElementById(id);
  const [open, folded] = section.querySelectorAll("ul");
  const most = lines.length > MOST_HITS + 1 ? MOST_HITS : lines.length;
  section.hidden = !lines.length;
  section.querySelector(".count").textContent = lines.length.toLocaleString("en");
  section.querySelector("details").hidden = lines.length === most;
  section.querySelector("summary").textContent = `and ${(lines.length - most).toLocaleString("en")} more`;
  open.replaceChildren(...lines.slice(0, most));
  folded.replaceChildren(...lines.slice(most));
  return lines.length;
}

const sections = [...document.querySelectorAll("section[data-source]")].map((section) => ({
  section,
  rows: [...section.querySelectorAll("[data-collections]")].map((node) => ({
    node,
    href: node.querySelector("a").getAttribute("href"),
    source: node.closest("[data-source]").dataset.source,
    collections: node.dataset.collections.split("|"),
    gpu: node.dataset.gpu,
    isEmpty: Boolean(node.closest("details")),
  })),
}));

// Shows the rows that fit, and returns the addresses of their benchmarks.
function showBenchmarks(asked, fits) {
  const isListed = (row) =>
    (!asked.source || row.source === asked.source) && (!asked.collection || row.collections.includes(asked.collection)) && fits(row);
  const found = sections.map(({ rows }) => rows.filter(isListed));
  const isOneSource = found.filter((rows) => rows.length).length === 1;
  const hasResults = found.flat().some((row) => !row.isEmpty);
  sections.forEach(({ section, rows }, at) => {
    const empty = found[at].filter((row) => row.isEmpty);
    const others = found[at].filter((row) => !row.isEmpty);
    const [table, more, fold] = ["table", ".more", "details"].map((selector) => section.querySelector(selector));
    const most = more && !isOneSource && others.length > MOST_ROWS + 2 ? MOST_ROWS : others.length;
    const shown = new Set([...others.slice(0, most), ...empty]);
    for (const row of rows) row.node.hidden = !shown.has(row);
    section.hidden = !shown.size;
    section.querySelector(".count").textContent = new Set(found[at].map((row) => row.href)).size.toLocaleString("en");
    if (table) {
      table.hidden = !others.length;
      more.hidden = others.length === most;
      more.firstChild.textContent = `and ${(others.length - most).toLocaleString("en")} more`;
      more.firstChild.href = address({ ...asked, source: section.dataset.source });
    }
    if (fold) {
      fold.hidden = !empty.length;
      fold.querySelector("span").textContent = empty.length.toLocaleString("en");
      if (empty.length && !hasResults) fold.open = true;
    }
  });
  return new Set(found.flat().map((row) => row.href));
}

const currentlyAsked = () => Object.fromEntries(fields.map((field) => [field.name, field.value.trim()]));
const output = form.querySelector("output");

function show(asked, index, results) {
  const understood = index && understand(asked, index);
  const byHref = new Map(index?.benchmarks.map((benchmark) => [benchmark.href, benchmark]));
  const isOnlyPunctuation = asked.q && !squashed(asked.q);
  const fits = (row) => !index || (!isOnlyPunctuation && byHref.has(row.href) && rowFits(row, byHref.get(row.href), understood));
  const listed = showBenchmarks(asked, fits);
  const benchmarks = [...byHref.values()].filter(({ href }) => listed.has(href));
  const implementations = hitsWithoutPages(asked, understood, benchmarks, ([, , , name]) => name, () => "implementation");
  const submitters = hitsWithoutPages(asked, understood, benchmarks, (each) => each.at(-1), (source) => index.sources[source].people);
  const counts = [
    [showHits("results", results, asked, index), "result"],
    [showHits("users", index ? [...userHits(asked.q, index), ...submitters] : [], asked, index), "user"],
    [showHits("implementations", implementations, asked, index), "implementation"],
    [listed.size, "benchmark"],
  ];
  const found = counts.filter(([number]) => number).map((each) => count(...each));
  output.value = found.join(", ") || "Nothing found";
  if (understood?.sizes.length) output.value += `. This list is not narrowed by size (${understood.sizes.join(" ")}).`;
  const onward = document.getElementById("onward");
  onward.hidden = !(asked.q && listed.size);
  onward.querySelector("a").href = `find.html?${filled({ q: `${asked.q} ${asked.gpu} ${asked.dtype}`.trim(), source: asked.source })}`;
}

let latest = 0;
async function search() {
  const [asked, turn] = [currentlyAsked(), ++latest];
  if (!(asked.q || asked.gpu || asked.dtype)) return show(asked, null, []);
  output.value = "Searching…";
  try {
    const index = await load("search-index.js");
    const results = await resultHits(asked.q, index);
    if (turn === latest) show(asked, index, results);
  } catch (error) {
    if (turn === latest) output.value = error.message;
  }
}

function readAddress() {
  const asked = new URLSearchParams(location.search);
  for (const field of fields) {
    const value = asked.get(field.name) ?? "";
    // A choice that this store lacks is still shown, so that the list isn't taken for its answer.
    if (field.options && ![...field.options].some((option) => option.value === value)) field.add(new Option(value));
    field.value = value;
  }
  search();
}

form.addEventListener("input", () => {
  history.replaceState(history.state, "", address(currentlyAsked()));
  search();
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("pageshow", readAddress);
form.hidden = false;
readAddress();
