// The form on the server's page.

const [form, chat, file, fileName, preview, remove, token, tokenField, status, result] =
  ["form", "chat", "file", "file-name", "preview", "remove", "token", "token-field", "status", "result"]
    .map((id) => document.getElementById(id));
const invitation = fileName.textContent;

let picture = null; // a promise of its data URI
let request = null;

function say(text, className = "soft") {
  Object.assign(status, { textContent: text, className });
}

function choose(chosen) {
  picture = chosen && new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), {
      onload: () => resolve(preview.src = reader.result),
      onerror: () => reject(new Error(`${chosen.name} can't be read; choose another photograph`)),
    });
    reader.readAsDataURL(chosen);
  });
  fileName.textContent = chosen?.name ?? invitation;
  preview.hidden = remove.hidden = !chosen;
  file.value = "";
}

async function resolveChat(signal) {
  const turns = chat.value.split("\n").filter((line) => line.trim());
  const headers = new Headers({ "Content-Type": "application/json", Accept: form.dataset.accept });
  if (token.value.trim()) headers.set("Authorization", `Bearer ${token.value.trim()}`);
  const body = JSON.stringify({ turns, picture: await picture });
  const response = await fetch("resolve", { method: "POST", headers, body, signal }).catch(() => {
    throw new Error("The server doesn't answer; check that `viscoref serve` is still running.");
  });
  if (response.status === 401) {
    tokenField.hidden = false;
    token.focus();
    throw new Error(token.value ? "That is not this server's token." : "This server needs its token.");
  }
  const reply = await response.json().catch(() => ({ error: `The server answered with status ${response.status}.` }));
  if (reply.error) throw new Error(reply.error);
  result.replaceChildren(dialogCard({ ...reply.view, warnings: reply.warnings ?? [] }));
  result.scrollIntoView({ block: "nearest" });
  say(reply.pronouns.length ? `The last turn is: ${reply.standalone}` : "The chat has no third-person pronouns.");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  request?.abort();
  const { signal } = (request = new AbortController());
  say("Resolving…");
  resolveChat(signal).catch((error) => {
    if (signal.aborted) return;
    result.replaceChildren();
    say(error.message, "wrong");
  });
});
form.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && form.requestSubmit());
file.addEventListener("change", () => choose(file.files[0]));
remove.addEventListener("click", () => (choose(null), file.focus()));
// Anywhere on the page, or else the browser would leave it for the photograph.
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => {
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  choose(event.dataTransfer.files[0]);
});
