// No template literals here: Mechanical Turk would take their placeholders for its own variables.
(async () => {
  "use strict";
  // If a local file asks for localStorage at once, Chromium may give it an empty one that keeps nothing.
  // A reply from the browser's own process shows that it has registered the page.
  if (location.protocol === "file:") {
    try {
      await indexedDB.databases();
    } catch {
      // Then this is another browser, or storage is refused, which is handled below.
    }
  }

  const byId = (id) => document.getElementById(id);
  const { survey, pictures } = byId("survey").dataset;
  const { dialogs, questions, answersFormat } = JSON.parse(byId("questions").textContent);
  const address = new URLSearchParams(location.search);
  const radios = [...document.querySelectorAll("#survey input[name=type]")];
  const boxes = () => [...byId("dialog").querySelectorAll("input")];
  const say = (text) => (byId("status").textContent = text);

  // A private window or an embedded frame may refuse storage, and the survey must still work there.
  let storageWorks = true;
  const prefix = "viscoref-v1:";
  function recall(name) {
    try {
      return JSON.parse(localStorage.getItem(prefix + name));
    } catch {
      return null;
    }
  }
  function remember(name, value) {
    try {
      localStorage.setItem(prefix + name, JSON.stringify(value));
    } catch {
      storageWorks = false;
    }
  }
  // Of all the surveys, or the next worker would find this one's answers in the others.
  function takeEverything() {
    try {
      const names = Object.keys(localStorage).filter((name) => name.startsWith(prefix));
      const taken = names.map((name) => name.slice(prefix.length)).map((name) => [name, recall(name)]);
      for (const name of names) localStorage.removeItem(name);
      return taken;
    } catch {
      return [];
    }
  }

  // It is kept only in this page, and only until somebody answers or gives a name.
  let cleared = null;
  function offerUndo(what) {
    cleared = what;
    byId("clear").textContent = cleared ? "Undo clear" : "Clear all";
  }

  const stateName = survey + ":" + (address.get("workerId") ?? "");
  const blank = () => ({ current: 0, answers: questions.map(() => ({ type: "", phrases: [] })) });
  let state = recall(stateName) ?? blank();
  const isDone = (answer) => (answer.type === "listed" ? answer.phrases.length > 0 : answer.type !== "");
  const unanswered = () => state.answers.filter((answer) => !isDone(answer)).length;

  // Another tab may have this survey open, so every change starts from the stored answers.
  function loadAnswers() {
    if (storageWorks) state.answers = (recall(stateName) ?? blank()).answers;
  }
  function store(answer) {
    loadAnswers();
    if (answer) {
      state.answers[state.current] = answer;
      offerUndo(null);
    }
    remember(stateName, state);
    showAnswers();
  }

  // Strings become text nodes, so nothing in a dialog is ever read as markup.
  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  function showDialog(dialog, pronoun) {
    const words = dialog.sentences.flat();
    const gap = (word) => (/^([.,!?;:]+|n't|'(s|re|m|ve|d|ll))$/i.test(word) ? "" : " ");
    let start = 0;
    const lines = dialog.sentences.map((sentence, turn) => {
      const line = element("span");
      for (let index = start; index < start + sentence.length; index++) {
        const number = dialog.phrases.findIndex(([first, last]) => first === index && last < pronoun);
        line.append(gap(words[index]));
        if (number >= 0) {
          const text = words.slice(index, dialog.phrases[number][1] + 1).map((word) => gap(word) + word);
          const box = element("input", { type: "checkbox", value: "p" + (number + 1), onchange: tick });
          line.append(element("label", { className: "phrase" }, box, text.join("").trim()));
          index = dialog.phrases[number][1];
        } else {
          line.append(index === pronoun ? element("mark", { id: "pronoun", tabIndex: -1 }, words[index]) : words[index]);
        }
      }
      start += sentence.length;
      const speaker = turn === 0 ? "Caption" : turn % 2 ? "Person 1" : "Person 2";
      return element("p", {}, element("span", { className: "speaker" }, speaker), line);
    });
    byId("dialog").replaceChildren(...lines);
    const lead = "Question " + (state.current + 1) + " of " + questions.length + ": ";
    byId("prompt").replaceChildren(lead, element("mark", {}, words[pronoun]), " refers to");
  }

  function showPicture(picture) {
    const explain = (text) => {
      byId("picture").hidden = text !== "";
      Object.assign(byId("no-picture"), { hidden: text === "", textContent: text });
    };
    explain(picture ? "" : "This dialog has no picture. Go by its text.");
    byId("picture").onerror = () => explain("The picture can't be loaded from " + pictures);
    if (picture) byId("picture").src = pictures.replace(/([^/])$/, "$1/") + picture;
  }

  function showAnswers() {
    const answer = state.answers[state.current];
    for (const box of boxes()) box.checked = answer.phrases.includes(box.value);
    for (const radio of radios) radio.checked = isDone(answer) && radio.value === answer.type;
    radios[0].disabled = boxes().length === 0;
    [...byId("steps").children].forEach((step, index) => {
      step.classList.toggle("done", isDone(state.answers[index]));
      step.setAttribute("aria-current", index === state.current);
    });
    const progress = questions.length - unanswered() + " of " + questions.length + " answered.";
    const finish = byId("worker") ? " Now type your name and press Save answers." : " Now press Submit.";
    const hint = answer.type === "listed" && !isDone(answer) ? " Tick at least one phrase." : unanswered() ? "" : finish;
    say(progress + hint + (storageWorks ? "" : " This browser won't keep answers over a reload."));
  }

  function go(index, scroll = true) {
    state.current = Math.max(0, Math.min(index, questions.length - 1));
    const { dialog, word } = questions[state.current];
    showDialog(dialogs[dialog], word);
    showPicture(dialogs[dialog].picture);
    store();
    byId("previous").disabled = state.current === 0;
    byId("next").disabled = state.current === questions.length - 1;
    byId("pronoun").focus({ preventScroll: true });
    // To the end, because the phrases to tick come before the pronoun.
    if (scroll) byId("pronoun").scrollIntoView({ block: "end" });
  }

  function tick() {
    const phrases = boxes().filter((box) => box.checked).map((box) => box.value);
    store({ type: phrases.length ? "listed" : "", phrases });
  }

  function choose(radio) {
    if (radio.disabled) return;
    const phrases = radio.value === "listed" ? state.answers[state.current].phrases : [];
    store({ type: radio.value, phrases });
  }

  function rows(worker) {
    return state.answers.map((answer, index) => ({
      survey,
      worker,
      question: "q" + (index + 1),
      type: isDone(answer) ? answer.type : "",
      phrases: answer.phrases.join(" "),
      format: answersFormat,
    }));
  }

  function save() {
    const worker = byId("worker").value.trim();
    // A name that starts otherwise could be a formula or a number to a spreadsheet.
    if (!/^\p{L}/u.test(worker)) {
      byId("worker").focus();
      return say("Type your name first, starting with a letter. Use the same one in every survey.");
    }
    const table = [Object.keys(rows(worker)[0]), ...rows(worker).map(Object.values)];
    const text = table.map((cells) => cells.map((cell) => '"' + cell.replaceAll('"', '""') + '"').join(",") + "\r\n");
    const download = survey + "-" + worker.replace(/[^\p{L}\p{N}]+/gu, "-") + ".csv";
    const href = URL.createObjectURL(new Blob(["\ufeff", ...text], { type: "text/csv" }));
    element("a", { href, download }).click();
    say("Saved " + download + (unanswered() ? ", with " + unanswered() + " unanswered." : ". Please send it back."));
  }

  function submit(event) {
    const { form } = byId("answers");
    const assignment = address.get("assignmentId");
    if (!assignment || assignment === "ASSIGNMENT_ID_NOT_AVAILABLE") {
      event.preventDefault();
      return say("This is a preview. Accept the task to submit it.");
    }
    if (unanswered()) {
      event.preventDefault();
      go(state.answers.findIndex((answer) => !isDone(answer)));
      return say("Answer every question first: " + unanswered() + " left.");
    }
    // Mechanical Turk may have wrapped the template in a form of its own, which has these already.
    if (!form.elements.assignmentId) form.append(element("input", { type: "hidden", name: "assignmentId" }));
    form.elements.assignmentId.value = assignment;
    if (!form.getAttribute("action")) form.action = address.get("turkSubmitTo") + "/mturk/externalSubmit";
    byId("answers").value = JSON.stringify(rows(""));
  }

  function clearAll() {
    if (!confirm("Clear the answers to every survey in this browser" + (byId("worker") ? ", and your name?" : "?"))) return;
    offerUndo({ stored: takeEverything(), state, worker: byId("worker")?.value });
    restart(blank(), "");
  }

  function undoClearing() {
    for (const [name, value] of cleared.stored) remember(name, value);
    restart(cleared.state, cleared.worker);
    offerUndo(null);
  }

  function restart(from, worker) {
    state = from;
    if (byId("worker")) byId("worker").value = worker;
    go(state.current);
  }

  function press(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.id === "worker") {
      if (key === "Enter") save();
    } else if (key === "Enter" && !target.matches("button, summary, [type=submit]")) {
      event.preventDefault();
      if (event.shiftKey) go(state.current - 1);
      else if (state.current < questions.length - 1) go(state.current + 1);
      else (byId("worker") ?? byId("submitButton")).focus();
    } else if (["1", "2", "3"].includes(key)) {
      choose(radios[key - 1]);
    } else if (key === "ArrowLeft" || key === "ArrowRight") {
      event.preventDefault();
      const stops = [...boxes(), byId("pronoun")];
      const here = stops.includes(target) ? stops.indexOf(target) : stops.length - 1;
      stops.at((here + (key === "ArrowLeft" ? -1 : 1)) % stops.length).focus();
    }
  }

  byId("steps").append(...questions.map((_, index) => element("button", { type: "button", onclick: () => go(index) }, index + 1)));
  for (const radio of radios) radio.onchange = () => choose(radio);
  // After a click the arrow keys would otherwise go through the choices, and change the answer.
  radios[0].closest("fieldset").onpointerup = () => setTimeout(() => byId("pronoun").focus({ preventScroll: true }));
  byId("previous").onclick = () => go(state.current - 1);
  byId("find").onclick = () => go(state.current);
  byId("next").onclick = () => go(state.current + 1);
  byId("clear").onclick = () => (cleared ? undoClearing() : clearAll());
  byId("help").open = recall("help") ?? true;
  byId("help").ontoggle = () => remember("help", byId("help").open);
  document.addEventListener("keydown", press);
  addEventListener("storage", ({ key, newValue }) => {
    const value = newValue && key.startsWith(prefix) && JSON.parse(newValue);
    if (value && (key === prefix + "worker" || value.answers?.some(isDone))) offerUndo(null);
    loadAnswers();
    showAnswers();
    if (byId("worker")) byId("worker").value = recall("worker") ?? "";
  });
  if (byId("worker")) {
    byId("worker").value = recall("worker") ?? "";
    byId("worker").oninput = () => {
      remember("worker", byId("worker").value);
      offerUndo(null);
    };
    byId("save").onclick = save;
  } else {
    byId("answers").form.addEventListener("submit", submit);
  }
  go(state.current, state.current > 0 || !byId("help").open);
})();
