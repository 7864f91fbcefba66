// The filters, the list that they leave, and the chosen example.

const [viewFilter, pronounFilter, outcomeFilter, pictureFilter, count, list, shown] =
  ["view", "pronoun", "outcome", "pictured", "count", "cases", "case"].map((id) => document.getElementById(id));

// Both outlast a change of filter or variant. Another example is open only while the chosen one is not listed.
let chosen = null, opened = null;

function refresh() {
  const view = examples.views[viewFilter.selectedIndex];
  const kind = view.task === "coref" ? resolverExample : rankerExample;
  const outcomeOf = (found) => (found.right ? "right" : "wrong");
  const picturedOf = (dialog) => (dialog.picture === null ? "without" : "with");
  const all = view.dialogs.flatMap((dialog) => dialog.cases.map(
    (found, number) => ({ dialog, found, id: `${view.task}/${dialog.key}/${number}` }),
  ));
  const kept = all.filter(({ dialog, found }) =>
    (!pronounFilter.value || found.pronouns.includes(pronounFilter.value))
    && (!outcomeFilter.value || outcomeOf(found) === outcomeFilter.value)
    && (!pictureFilter.value || picturedOf(dialog) === pictureFilter.value));

  const buttons = kept.map(({ dialog, found, id }, place) => {
    const button = element(
      "button", outcomeOf(found), element("span", "sign", found.right ? "✓" : "✗"),
      element("span", "text", kind.summary(dialog, found)),
    );
    button.classList.toggle("first", kept[place - 1]?.dialog !== dialog);
    button.tabIndex = -1;
    button.addEventListener("click", () => {
      for (const other of buttons) {
        other.ariaCurrent = other === button ? "true" : null;
        other.tabIndex = other === button ? 0 : -1;
      }
      chosen = opened = id;
      shown.replaceChildren(...kind.details(dialog, found, view));
      const href = `#${new URLSearchParams({ view: view.name, example: id })}`;
      shown.firstChild.append(Object.assign(element("a", "permalink", "Link to this example"), { href }));
    });
    return button;
  });
  count.textContent = `${kept.length} of ${all.length} ${kind.unit}, from ${view.dialogs.length} dialog${view.dialogs.length === 1 ? "" : "s"}`;
  list.replaceChildren(...buttons);
  shown.replaceChildren(note("No example fits these filters."));
  const wanted = chosen, buttonOf = (sought) => buttons[kept.findIndex(({ id }) => id === sought)];
  const current = buttonOf(chosen) ?? buttonOf(opened) ?? buttons[0];
  current?.click();
  chosen = wanted ?? opened;
  list.scrollTop = (current?.offsetTop ?? 0) - list.clientHeight / 2;
}

list.addEventListener("keydown", (event) => {
  const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[event.key];
  if (event.target === list || !next) return;
  event.preventDefault();
  next.focus();
  next.click();
});
for (const filter of [viewFilter, pronounFilter, outcomeFilter, pictureFilter]) {
  filter.addEventListener("change", refresh);
}

// An address such as "#view=…&example=…" opens that example.
function followAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  if (!asked.has("example")) return;
  const place = examples.views.findIndex(({ name }) => name === asked.get("view"));
  viewFilter.selectedIndex = Math.max(place, 0);
  for (const filter of [pronounFilter, outcomeFilter, pictureFilter]) filter.value = "";
  chosen = asked.get("example");
  refresh();
  if (place < 0 || opened !== chosen) {
    shown.replaceChildren(note("This report doesn't have the example that the link names. Choose one from the list."));
  }
  shown.parentElement.scrollIntoView();
}

addEventListener("hashchange", followAddress);
refresh();
followAddress();
