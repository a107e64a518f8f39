"use strict";
// Without this script the page is whole, and lists every file.
const STEP = 25;
const [search, outcome, found, more, none, controls] =
  ["search", "outcome", "found", "more", "none", "controls"].map((id) => document.getElementById(id));
const fold = (text) => text.normalize("NFC").toLowerCase();
const slashes = (text) => fold(text).replaceAll("\\", "/");
const files = [...document.querySelectorAll(".file")].map((element) =>
  ({ element, text: fold(element.dataset.text), source: slashes(element.dataset.source) }));

// Text with a slash may be a path as a command prints it: relative, quoted, or cut at its start.
function isPath(file, text) {
  const path = slashes(text).trim().replace(/^["']?(…|(\.\.?\/)+)?|["':,]+$/g, "");
  return path.includes("/") && file.source.includes(path);
}

// A word such as flow:orders picks that flow alone.
function matching() {
  const words = fold(search.value).split(/\s+/);
  const hasOutcome = ({ dataset }) =>
    ["", dataset.outcome].includes(outcome.value) ||
    (outcome.value === "open" && "open" in dataset) || (outcome.value === "waiting" && dataset.outcome === "blocked");
  const has = (file, word) => word === "flow:" + fold(file.element.dataset.flow) || file.text.includes(word) || isPath(file, word);
  return files.filter((file) => hasOutcome(file.element) && (isPath(file, search.value) || words.every((word) => has(file, word))));
}

let room = STEP;
function show() {
  const matches = matching();
  const shown = new Set(matches.slice(0, room));
  for (const file of files) file.element.hidden = !shown.has(file);
  found.value = `${shown.size.toLocaleString("en")} of ${matches.length.toLocaleString("en")}`;
  more.hidden = shown.size === matches.length;
  none.hidden = matches.length > 0;
  return matches;
}

function filter() {
  room = STEP;
  show();
  history.replaceState({ search: search.value, outcome: outcome.value }, "");
}
controls.addEventListener("input", filter);
for (const link of document.querySelectorAll("[data-show]")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    [search.value, outcome.value] = ["flow:" + link.dataset.flow, link.dataset.show];
    filter();
    outcome.focus({ preventScroll: true });
    document.getElementById("files").scrollIntoView();
  });
}
// The page restores the controls itself after Back, since a browser does so without telling.
addEventListener("pageshow", () => {
  if (history.state) [search.value, outcome.value] = [history.state.search, history.state.outcome];
  show();
});
search.addEventListener("keydown", (event) => {
  const first = event.key === "Enter" && matching()[0];
  if (!first) return;
  event.preventDefault();
  first.element.open = true;
  first.element.firstElementChild.focus();
});
more.addEventListener("click", () => {
  const next = room;
  room *= 2;
  show()[next].element.firstElementChild.focus();
});
controls.hidden = files.length === 0;
show();
