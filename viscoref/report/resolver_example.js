// One pronoun: its gold and predicted chains, and the objects that the dialog's phrases are tied to.

const HEAT_ROWS = 8;
const TYPES = ["a listed phrase", "something that the dialog doesn't name", "nothing"];
const NON_REFERENTIAL = 2;

// Spans are inclusive, and those of the pool's wrong phrases follow the dialog's last word.
const wordsOf = (dialog) => [...dialog.sentences, ...dialog.negatives].flat();
const textOf = (dialog, [first, last]) => wordsOf(dialog).slice(first, last + 1).join(" ");
const isNegative = (dialog, [first]) => first >= dialog.sentences.flat().length;
const isAt = (span, word) => span[0] === word && span[1] === word;
const includes = (spans, span) => spans.some((other) => String(other) === String(span));
const chainAt = (chains, word) => chains.find((chain) => chain.some((span) => isAt(span, word))) ?? [];

function sentenceSpans(dialog) {
  let start = 0;
  return dialog.sentences.map((sentence) => [start, (start += sentence.length) - 1]);
}

// A predicted chain takes the number, and so the colour, of the gold one that it shares most with.
function predictedNumbers({ gold, predicted }) {
  const shared = (one, other) => one.filter(([, last]) => other.some(([, end]) => end === last)).length;
  const pairs = predicted.flatMap(
    (one, index) => gold.map((other, number) => [shared(one, other), index, number]),
  );
  const numbers = predicted.map(() => null);
  for (const [count, index, number] of pairs.sort((one, other) => other[0] - one[0])) {
    if (count && numbers[index] === null && !numbers.includes(number)) numbers[index] = number;
  }
  let unused = gold.length;
  return numbers.map((number) => number ?? unused++);
}

// `faults` are the spans of the pronoun's chain that are mistakes, and `fault` says of which kind.
function transcript(dialog, chains, numbers, pronoun, faults, fault) {
  const own = chainAt(chains, pronoun);
  const mentions = chains.flatMap((chain, index) => chain.map((span) => ({
    span,
    number: numbers[index],
    className: [
      colourOf(numbers[index]), chain === own ? "own" : "", isAt(span, pronoun) ? "asked" : "",
      chain === own && includes(faults, span) ? `${fault}-link` : "",
    ].join(" "),
  })));
  if (!own.length) mentions.push({ span: [pronoun, pronoun], number: null, className: "colour-none asked" });
  mentions.sort((one, other) => one.span[0] - other.span[0] || other.span[1] - one.span[1]);

  const words = wordsOf(dialog), lines = [];
  sentenceSpans(dialog).forEach((span, number) => {
    if (span[1] < span[0]) return;  // a chat's caption is empty
    const parts = marked(words, span, mentions);
    if (number === 0) lines.push(element("p", "caption", parts));
    else if (dialog.speakers[number] === "answer" && lines.length) lines.at(-1).append(" ", element("span", "answer", parts));
    else lines.push(element("p", "", parts));
  });
  const negatives = mentions.filter(({ span }) => isNegative(dialog, span));
  if (negatives.length) {
    const phrases = negatives.map(({ span }) => [" ", marked(words, span, mentions)]);
    lines.push(element("p", "answer", "From other captions in the pool:", phrases));
  }
  return element("div", "transcript", lines);
}

function referent(dialog, { type, antecedents }, faults, fault) {
  const all = [...antecedents, ...faults.filter((span) => !includes(antecedents, span))].map((span) => JSON.stringify([
    textOf(dialog, span), includes(faults, span), isNegative(dialog, span),
  ]));
  const phrases = [...new Set(all)].map((described, place) => {
    const [text, isFault, isForeign] = JSON.parse(described), times = all.filter((one) => one === described).length;
    return [
      place ? ", " : "", `“${text}”`, times > 1 ? ` ×${times}` : "",
      isFault ? element("b", "fault", fault) : null,
      isForeign ? element("span", "soft", " (from another picture's caption)") : null,
    ];
  });
  const text = phrases.length ? phrases : TYPES[type] ?? "nothing: it was not found";
  return element("p", "referent", element("span", "soft", "refers to "), text);
}

// The pronoun, the phrases that it is linked to, and then as many other phrases as fit.
function heatRows(dialog, pronoun) {
  const own = chainAt(dialog.predicted, pronoun), seen = new Set();
  const priority = ({ span }) => (isAt(span, pronoun) ? 0 : own.some(([, last]) => last === span[1]) ? 1 : 2);
  return dialog.alignment.mentions
    .map((span, row) => ({ span, text: textOf(dialog, span), shares: dialog.alignment.rows[row] }))
    .filter(({ span, text }) => isAt(span, pronoun) || !examples.pronouns.includes(text.toLowerCase()))
    .sort((one, other) => priority(one) - priority(other))
    .filter(({ text }) => !seen.has(text.toLowerCase()) && seen.add(text.toLowerCase()))
    .slice(0, HEAT_ROWS);
}

function heatMap(dialog, pronoun) {
  const cell = (share) => {
    const made = element("td", share > 60 ? "strong" : "", String(share));
    made.style.setProperty("--share", `${share}%`);
    return made;
  };
  const names = ["no object", ...dialog.alignment.objects].map((name) => element("th", "", name));
  const body = heatRows(dialog, pronoun).map(({ span, text, shares }) => element(
    "tr", isAt(span, pronoun) ? "stressed" : "", element("th", "", text), shares.map(cell),
  ));
  const head = element("thead", "", element("tr", "", element("th", ""), names));
  return element("div", "scroll", element("table", "heat", head, element("tbody", "", body)));
}

// As `viscoref resolve` chooses it: by the pronoun's antecedents, which say more than it does.
function likeliestObject({ alignment }, { word, predicted }) {
  if (!alignment || predicted.type === NON_REFERENTIAL) return null;
  const rowsAt = (spans) => alignment.rows.filter(
    (_, row) => includes(spans, alignment.mentions[row]),
  );
  const rows = [rowsAt(predicted.antecedents), rowsAt([[word, word]])].find((found) => found.length);
  if (!rows) return null;
  const sums = rows.reduce((total, row) => total.map((share, column) => share + row[column]));
  return alignment.objects[sums.indexOf(Math.max(...sums)) - 1] ?? null;
}

const resolverExample = {
  unit: "pronouns",

  summary(dialog, { word }) {
    const sentence = sentenceSpans(dialog).find(([, last]) => word <= last);
    return marked(wordsOf(dialog), sentence, [{ span: [word, word], number: null, className: "plain" }]);
  },

  details(dialog, found, view) {
    const { word, links } = found;
    const object = likeliestObject(dialog, found);
    const notes = [
      `By its antecedents' rows, or else its own, the pronoun means ${object ? `“${object}”` : "no object"}.`,
      view.protocol === "pool" ? "Under the pool protocol, the caption's phrases have no row." : "",
    ];
    const column = (title, side, numbers, fault) => captioned(
      title,
      referent(dialog, found[side], links[fault], fault),
      transcript(dialog, dialog[side], numbers, word, links[fault], fault),
    );
    const counts = ["correct", "wrong", "missed"].map((kind) => `${links[kind].length} ${kind}`);
    const remark = `links: ${counts.join(", ")} · ${dialog.key}`;
    return [
      verdict(found.right, this.summary(dialog, found), remark),
      element(
        "div", "chains",
        column("Gold", "gold", dialog.gold.map((_, number) => number), "missed"),
        column("Predicted", "predicted", predictedNumbers(dialog), "wrong"),
      ),
      element(
        "div", "beside-picture",
        pictureOf(dialog, object),
        captioned(
          "Phrases and the picture's objects, in percent",
          dialog.alignment
            ? [heatMap(dialog, word), note(notes.join(" "))]
            : note("No heat map: this dialog has no objects, or this variant doesn't use them."),
        ),
      ),
    ];
  },
};
