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

// Matching. These functions follow questions/search/words.py, and one set of cases tests both.

// Going through upper case folds as Python's casefold does: ß becomes ss.
const squashed = (text) => text.toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ").replace(/[^\p{L}\p{N}]+/gu, "");
const missingWords = (words, text) => words.filter((word) => !text.includes(word));
const withoutAccents = (text) => squashed(text.normalize("NFKD"));
const meaning = (spellings, text) => Object.hasOwn(spellings, squashed(text)) && spellings[squashed(text)];
const SIZE = /=|^(0|[1-9]\d*)k?([x×*]\d+k?)*$/i;
const SHORT = 3;

const tokensOf = (text) => text.match(/[\p{L}\p{No}\p{Nl}]+|\p{Nd}+/gu)?.map(squashed) ?? [];
const tokenised = (name) => ` ${tokensOf(name.replace(/(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g, " ")).join(" ")} `;

const INFLECTIONS = "(?:e?s?|e[dr]s?|ings?|(?:iz)?(?:at)?ion)";
const spread = (tokens) => tokens.map((token) => (/^\d/.test(token) ? token : [...token].join(" ?"))).join(" ?").replace(/(?<=\d) \?(?=\d)/g, " ");

function patternOf(spelling) {
  const tokens = tokensOf(spelling);
  const last = tokens.pop() ?? "";
  if (last.length <= SHORT || /^\d/.test(last)) return ` ${spread([...tokens, last])}(?= )`;
  const stem = last.replace(/(?<=....)(ings?|ed|e?s|e)$/u, "");
  const inflected = ` ${spread([...tokens, stem])}${INFLECTIONS}(?= )`;
  if (tokens.length) return `${inflected}| ${spread([...tokens, last])}`;
  return `${inflected}| ${last}|(?<=\\S\\S)(?<!un)(?<!up)(?<!down)${stem}${INFLECTIONS}(?= )`;
}

function wordOf(spellings) {
  const pattern = new RegExp(spellings.map(patternOf).join("|"), "u");
  return { text: spellings[0], whole: spellings.map(squashed), isIn: (tokens) => pattern.test(tokens) };
}

// Besides what `find` looks in, a word may be in the name of one of those who submitted a measurement.
const isInMeasurement = (word, [, , names, implementation, wholeWords, people]) =>
  names.some(word.isIn) || wholeWords.some((each) => word.whole.includes(each)) || [implementation, ...people].some((name) => name && word.isIn(tokenised(name)));

function understand(asked, index) {
  const understood = { words: [], cards: [], dtypes: [], passedOver: [], isUnknown: false };
  const isKnown = (word) => index.benchmarks.some((b) => b.names.some(word.isIn) || b.measurements.some((each) => isInMeasurement(word, each)));
  if (asked.gpu) understood.cards.push(meaning(index.gpus, asked.gpu) || []);
  if (asked.dtype) understood.dtypes.push(meaning(index.dtypes, asked.dtype) || []);
  const pieces = asked.q.replace(/\s*=\s*/g, "=").split(/[\s,;?!]+/).filter(squashed).slice(0, 50);
  while (pieces.length) {
    const run = (length) => pieces.slice(0, length).join("").replace(/^\d+x(?=\D)/i, "");
    let length = Math.min(pieces.length, 10); // a phrase or a GPU's name may have several pieces
    while (length > 1 && ![index.gpus, index.dtypes, index.words].some((each) => meaning(each, run(length)))) length--;
    const [text, typed, last] = [run(length), pieces.splice(0, length).join(" "), understood.words.at(-1)];
    const spellings = !SIZE.test(text) && meaning(index.words, text);
    const word = wordOf(spellings.length ? spellings : [typed]);
    const longer = last && /^[\d.]+$/.test(text) && wordOf([`${last.text} ${text}`]);
    const parts = typed.split(/(?:(?!(?<=\d)\.\d)[^\p{L}\p{N}])+/u).filter(Boolean);
    if (meaning(index.gpus, text)) understood.cards.push(meaning(index.gpus, text));
    else if (meaning(index.dtypes, text)) understood.dtypes.push(meaning(index.dtypes, text));
    else if (spellings && !spellings.length) continue;
    else if (longer && isKnown(longer)) understood.words.splice(-1, 1, longer);
    else if (SIZE.test(text)) understood.passedOver.push(typed);
    else if (isKnown(word)) understood.words.push(word);
    else if (!spellings && parts.length > 1) pieces.unshift(...parts);
    else understood.passedOver.push(typed);
  }
  understood.isUnknown = understood.passedOver.length > 0 && ![understood.words, understood.cards, understood.dtypes].some((each) => each.length);
  return understood;
}

const admitsGpu = (understood, gpu) => understood.cards.every((cards) => cards.includes(gpu));
const unnamedIn = (benchmark, understood) => understood.words.filter((word) => !benchmark.names.some(word.isIn));

function fittingMeasurements(benchmark, understood) {
  const unnamed = unnamedIn(benchmark, understood);
  return benchmark.measurements.filter(
    (each) =>
      admitsGpu(understood, each[0]) &&
      understood.dtypes.every((kinds) => kinds.some((kind) => each[1].includes(kind))) &&
      unnamed.every((word) => isInMeasurement(word, each)),
  );
}

// A benchmark that has no results can still be found by its name, and by the GPU of its board.
function rowFits(row, benchmark, understood) {
  if (row.gpu && !admitsGpu(understood, row.gpu)) return false;
  if (understood.isUnknown) return understood.passedOver.join(" ") === benchmark.id;
  const isNamed = !unnamedIn(benchmark, understood).length;
  if (isNamed && !understood.dtypes.length && (row.gpu || !understood.cards.length)) return true;
  return fittingMeasurements(benchmark, understood).length > 0;
}

// A link keeps the GPU that was asked for or, if none was, leads to one that has what was. This follows paths.py.
function addressOf(benchmark, understood) {
  const fitting = fittingMeasurements(benchmark, understood).map(([gpu]) => gpu);
  const isNarrowed = benchmark.measurements.some(([gpu]) => !fitting.includes(gpu));
  return isNarrowed && fitting[0] ? `${benchmark.href}#gpu-${fitting[0].toLowerCase().replace(/[^a-z0-9]+/g, "-")}` : benchmark.href;
}

// The lowest comes first: a name that has the most of the words, and then least besides.
function distanceOf(benchmark, understood) {
  if (!understood?.words.length) return 0;
  const missing = understood.words.filter((word) => !word.isIn(benchmark.names[0])).length;
  return 1000 * missing + squashed(benchmark.name.replace(/^(.*\/)?\d+_/, "")).length;
}

// The hits that are not benchmarks. Each has its source, the link's text and address, and what follows the link.

// Implementations, and the people of a source that is no contest, have no pages. They lead to their benchmarks.
function hitsWithoutPages(asked, understood, benchmarks, namesOf, kindOf) {
  const found = new Map();
  const hasAWord = (name) => name && understood.words.some((word) => word.isIn(tokenised(name)));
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
    const href = on.size === 1 ? addressOf(first, understood) : address({ ...asked, source, q: [...others, squashed(text)].join(" ") });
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

function hitLine({ source, text, href, kind, about, state, reason, doubt }, index) {
  const { title, isCatalog } = index.sources[source];
  const line = element("li", {}, element("a", { href }, element("bdi", {}, text)));
  if (state) line.append(" ", element("span", { className: "badge bad" }, state));
  if (doubt) line.append(" ", element("span", { className: "doubt" }, element("span", { className: "badge warning" }, "doubtful"), ` ${doubt}`));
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
    link: node.querySelector("a"),
    href: node.querySelector("a").getAttribute("href").split("#")[0],
    source: node.closest("[data-source]").dataset.source,
    collections: node.dataset.collections.split("|"),
    gpu: node.dataset.gpu,
    isEmpty: Boolean(node.closest("details")),
  })),
}));

// Shows the rows that fit, and returns the addresses of their benchmarks.
function showBenchmarks(asked, fits, distance) {
  const isListed = (row) =>
    (!asked.source || row.source === asked.source) && (!asked.collection || row.collections.includes(asked.collection)) && fits(row);
  const found = sections.map(({ rows }) => rows.filter(isListed));
  const isOneSource = found.filter((rows) => rows.length).length === 1;
  const hasResults = found.flat().some((row) => !row.isEmpty);
  sections.forEach(({ section, rows }, at) => {
    const empty = found[at].filter((row) => row.isEmpty);
    const others = found[at].filter((row) => !row.isEmpty).sort((one, other) => distance(one) - distance(other));
    const [table, more, fold] = ["table", ".more", "details"].map((selector) => section.querySelector(selector));
    const most = more && !isOneSource && others.length > MOST_ROWS + 2 ? MOST_ROWS : others.length;
    const shown = new Set([...others.slice(0, most), ...empty]);
    for (const row of rows) row.node.hidden = !shown.has(row);
    for (const { node } of others) node.parentNode.append(node);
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
  const listed = showBenchmarks(asked, fits, (row) => distanceOf(byHref.get(row.href), understood));
  for (const row of sections.flatMap(({ rows }) => rows).filter(({ gpu }) => !gpu)) {
    row.link.href = index && listed.has(row.href) ? addressOf(byHref.get(row.href), understood) : row.href;
  }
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
  if (listed.size && understood?.passedOver.length && !understood.isUnknown) output.value += `. This list is not narrowed by ${understood.passedOver.map((text) => `“${text}”`).join(" or ")}.`;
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
