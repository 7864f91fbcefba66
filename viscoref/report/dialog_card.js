// One resolved dialog, from the view that dialog_views.py makes of it.

const WHY_KEPT = { non_referential: "refers to nothing", unlisted: "something not named", not_wanted: "not asked for" };

const percent = (share) => `${Math.round(100 * share)}%`;
const chainClass = (chain) => (chain === null ? "colour-none" : colourOf(chain));

function leastSureRewrite({ turns = [] }) {
  return turns.flatMap(({ pronouns }) => pronouns).filter(({ kept }) => !kept)
    .reduce((least, one) => (least?.confidence <= one.confidence ? least : one), null);
}

function markedText({ pieces, marks }) {
  const mentions = marks.map(([first, last, chain]) => ({ span: [first, last], number: chain, className: chainClass(chain) }));
  return marked(pieces, [0, pieces.length - 1], mentions, () => false);
}

function pronounNote({ text, chain, name, pictured, kept, confidence }) {
  const why = kept && (WHY_KEPT[kept] ?? kept.replaceAll("_", " "));
  return element(
    "span", "pronoun", element("mark", chainClass(chain), text), name ? [" → ", element("bdi", "", name)] : null,
    pictured ? ", from the picture" : null, why ? `${name ? "," : ""} stays: ${why}` : null, ` · ${percent(confidence)}`,
  );
}

function dialogCard(view) {
  const least = leastSureRewrite(view);
  const heading = view.id === undefined ? null : element(
    "header", "", element("h2", "", String(view.id)),
    least && element("p", "note", "least sure rewrite: ", pronounNote(least)),
  );
  if (view.error) return element("article", "panel", heading, element("p", "wrong", view.error));
  const text = (className, written) => Object.assign(element("p", className, markedText(written)), { dir: "auto" });
  const pictureName = (number) => (view.pictures.length > 1 ? note(`picture ${number + 1}`) : null);
  const turns = view.turns.map(({ speaker, sent, written, rewritten, pronouns }) => element(
    "div", "turn", element("div", "speaker", speaker, sent.map(pictureName)), text("written", written),
    element("div", "outcome", rewritten && text("rewritten", rewritten), pronouns.length ? note(pronouns.map(pronounNote)) : null),
  ));
  const coloured = (box) => ({ ...box, className: `chained ${chainClass(box.chain)}` });
  const pictures = view.pictures.map((picture, number) => element(
    "div", "", pictureName(number),
    picture ? boxedPicture(picture.address, picture.boxes.map(coloured)) : element("div", "picture absent", "This picture can't be read"),
  ));
  return element(
    "article", "panel", heading, element("div", "turns", turns),
    pictures.length ? element("div", "pictures", pictures) : null,
    view.warnings.map((warning) => element("p", "warning", warning)),
  );
}
