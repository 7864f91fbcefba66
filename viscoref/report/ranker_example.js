// One round: the dialog so far, the best-ranked answers, and where the true one came.

const asQuestion = (text) => (text.endsWith("?") ? text : `${text}?`);

function rankedAnswer(rank, text, isTrue) {
  return element(
    "li", isTrue ? "true" : "", element("span", "rank", String(rank)), element("span", "text", text),
    isTrue ? element("span", "note", "true answer") : null,
  );
}

const rankerExample = {
  unit: "rounds",

  summary: (dialog, { round }) => asQuestion(dialog.rounds[round][0]),

  details(dialog, found) {
    const answers = found.top.map((text, index) => rankedAnswer(index + 1, text, index + 1 === found.rank));
    if (found.rank > found.top.length) answers.push(rankedAnswer(found.rank, found.answer, true));
    const history = dialog.rounds.slice(0, found.round).map(([question, answer]) => element(
      "p", "", asQuestion(question), " ", element("span", "answer", answer),
    ));
    const question = this.summary(dialog, found);
    return [
      verdict(found.right, question, `the true answer has rank ${found.rank} of 100 · picture ${dialog.key}`),
      element(
        "div", "beside-picture",
        pictureOf(dialog), captioned("Top answers", element("ol", "answers", answers)),
      ),
      captioned("The dialog so far", element(
        "div", "transcript", element("p", "caption", dialog.caption), history,
        element("p", "", element("b", "", question)),
      )),
    ];
  },
};
