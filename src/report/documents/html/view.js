// The view lives in the page's address, so that a link, a reload and Back all keep it.

const FIELDS = [...FILTERS, "order"];

/** Makes the controls and the list match the address. */
function restoreView() {
  const view = new URLSearchParams(location.hash.slice(1));
  for (const id of FIELDS) {
    const control = byId(id);
    control.value = view.get(id) ?? "";
    // A value that a list does not offer leaves it blank.
    if (control.selectedIndex === -1) control.selectedIndex = 0;
  }
  const key = view.get("only");
  picked = selections.has(key) ? { key, ...selections.get(key) } : null;
  opened = cases[view.get("case")] ?? null;
  refresh();
}

/** Each step of the history remembers how far the page was scrolled, and how long its list was. */
const placeOnPage = () => ({ top: scrollY, rows: byId("list").children.length });
const rememberPlace = () => history.replaceState(placeOnPage(), "");

function returnTo({ top, rows }) {
  showMore(Math.max(0, Math.min(rows, MOST_RESTORED_ROWS) - byId("list").children.length));
  scrollTo(0, top);
}

/** With `isNewStep`, Back returns to the view before this one. */
function storeView(isNewStep) {
  const fields = FIELDS.filter((id) => byId(id).selectedIndex !== 0).map((id) => [id, byId(id).value]);
  const pairs = [...fields, ["only", picked?.key], ["case", opened?.number]].filter(([, value]) => value || value === 0);
  const address = `#${new URLSearchParams(pairs)}`;
  if (address !== (location.hash || "#")) history[isNewStep ? "pushState" : "replaceState"](placeOnPage(), "", address);
}

function goToList() {
  const target = byId("list").querySelector("details[open] summary") ?? byId("count");
  byId("cases").scrollIntoView();
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block: "nearest" });
  rememberPlace();
}

/** Sets the filters that are named, clears the others, and goes to the list. */
function showCases({ only, ...filters }) {
  rememberPlace();
  picked = only && { key: only, ...selections.get(only) };
  for (const id of FILTERS) byId(id).value = filters[id] ?? "";
  opened = null;
  refresh();
  if (matches[0]?.red) {
    opened = matches[0];
    byId("list").firstChild.open = true;
  }
  storeView(true);
  goToList();
}

/** A search is one step for Back, however many letters it has. */
let isTyping = false;
byId("filters").oninput = ({ target }) => {
  rememberPlace();
  opened = null;
  refresh();
  storeView(!(isTyping && target.id === "search"));
  isTyping = target.id === "search";
};
byId("search").onblur = () => { isTyping = false; };
byId("clear").onclick = () => showCases({});
byId("only").onclick = () => showCases(Object.fromEntries(FILTERS.map((id) => [id, byId(id).value])));
// A step that has no place yet is a link that was pasted into the open page.
addEventListener("popstate", ({ state }) => {
  isTyping = false;
  restoreView();
  if (state) returnTo(state);
  else goToList();
});
addEventListener("scrollend", rememberPlace);
history.scrollRestoration = "manual";

restoreView();
if (history.state && !opened) returnTo(history.state);
else if (location.hash.length > 1) goToList();
else rememberPlace();
