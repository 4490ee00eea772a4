/* ingest: the filter of the list of runs, which is kept in the address. */

const filter = document.querySelector("#filter");
const runRows = [...document.querySelectorAll(".ledger li")];
const menus = [...filter.querySelectorAll("select")];

function applyFilter() {
  const chosen = menus.filter((menu) => menu.value);
  for (const row of runRows) {
    row.hidden = !chosen.every((menu) => row.dataset[menu.name].split(" ").includes(menu.value));
  }
  const older = document.querySelector("#ledger details");
  if (older) {
    older.open ||= chosen.length > 0;
    older.querySelector("summary").hidden = chosen.length > 0;
  }
  const shown = runRows.filter((row) => !row.hidden).length.toLocaleString("en");
  const all = `${runRows.length.toLocaleString("en")} run${runRows.length === 1 ? "" : "s"}`;
  filter.querySelector("output").value = chosen.length ? `${shown} of ${all}` : all;
  const query = String(new URLSearchParams(chosen.map((menu) => [menu.name, menu.value])));
  history.replaceState(history.state, "", query ? `?${query}` : location.pathname);
}

for (const menu of menus) {
  const asked = new URLSearchParams(location.search).get(menu.name);
  if (asked && ![...menu.options].some((option) => option.value === asked)) {
    menu.add(new Option(asked)); // so that an address which matches no run lists none
  }
  menu.value = asked ?? "";
}
filter.addEventListener("change", applyFilter);
filter.hidden = false;
applyFilter();
