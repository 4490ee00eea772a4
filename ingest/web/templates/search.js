// Shows only the table's rows that have every word typed. Without this script the whole table is there.
const search = document.getElementById("search");
const input = search.querySelector("input");
const rows = [...document.querySelectorAll("tbody tr")].map((row) => ({
  row,
  text: [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase(),
}));

function filter() {
  const words = input.value.toLowerCase().split(/\s+/);
  for (const { row, text } of rows) row.hidden = !words.every((word) => text.includes(word));
  search.querySelector("output").value = `${rows.filter(({ row }) => !row.hidden).length} of ${rows.length}`;
}

search.hidden = false;
input.addEventListener("input", filter);
filter();
