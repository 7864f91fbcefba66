// Many dialogs, of which only those that the reader has come to are drawn.

const AT_A_TIME = 30;
const [order, kind, search, count, list, more] =
  ["order", "kind", "search", "count", "dialogs", "more"].map((id) => document.getElementById(id));

const all = JSON.parse(document.getElementById("views").textContent).map((view) => {
  const least = leastSureRewrite(view), turns = view.turns ?? [];
  const texts = turns.flatMap(({ written, rewritten }) => [written.pieces.join(""), rewritten?.pieces.join("")]);
  return {
    view,
    text: [view.id, view.error, ...texts].join("\n").toLowerCase(),
    sureness: least?.confidence ?? 2, // a dialog with no rewrite comes last
    rewritten: least,
    kept: turns.some(({ pronouns }) => pronouns.some(({ kept }) => kept)),
    pictured: view.pictures?.length,
    failed: view.error,
  };
});
let listed = [];

function showMore() {
  const cards = listed.slice(list.childElementCount, list.childElementCount + AT_A_TIME).map(({ view }) => dialogCard(view));
  list.append(...cards);
  more.hidden = list.childElementCount === listed.length;
  return cards;
}

function refresh() {
  const wanted = search.value.trim().toLowerCase();
  listed = all.filter((one) => (!kind.value || one[kind.value]) && one.text.includes(wanted));
  if (order.value) listed.sort((one, other) => one.sureness - other.sureness);
  count.textContent = `${listed.length.toLocaleString("en")} of ${all.length.toLocaleString("en")} dialogs`;
  list.replaceChildren();
  showMore();
}

for (const filter of [order, kind]) filter.addEventListener("change", refresh);
search.addEventListener("input", refresh);
more.addEventListener("click", () => Object.assign(showMore()[0], { tabIndex: -1 }).focus());
refresh();

// In a notebook, the frame takes the height of the dialog.
if (frameElement) new ResizeObserver(() => (frameElement.style.height = `${document.body.scrollHeight}px`)).observe(document.body);
