localStorage.home = new URL("..", document.currentScript.src).pathname; // for locked.js

const toast = document.getElementById("toast");
let isSending = false;
let lastUsed = ""; // the id of the control that the focus returns to

const focusLastUsed = () =>
  (document.getElementById(lastUsed) ?? document.querySelector("main")).focus({ preventScroll: true });

// A message stays until the next, since it may hold a warning.
function tell(text, offers = []) {
  toast.querySelector("[role=status]").textContent = text;
  document.getElementById("offers").replaceChildren(
    ...offers.map(({ label, action, ...fields }) => {
      const button = Object.assign(document.createElement("button"), { textContent: label });
      button.addEventListener("click", () => send(action, new URLSearchParams(fields)));
      return button;
    }),
  );
  // The page makes room for the message, and the focused control moves out from under it.
  document.documentElement.style.setProperty("--toast", `${toast.offsetHeight}px`);
  if (document.activeElement.matches("main *")) document.activeElement.scrollIntoView({ block: "nearest" });
  if (offers.length) toast.focus(); // so that Undo is one Tab away
}

// The page is replaced in place, so that it keeps its scroll position, its focus and the chosen scope.
async function refresh(url) {
  const fresh = new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");
  if (!fresh.querySelector(".mode")) return; // The dashboard is locked or off, and the message says so.
  const scope = document.getElementById("scope")?.value;
  for (const part of [".mode", "main"]) document.querySelector(part).replaceWith(fresh.querySelector(part));
  for (const option of document.querySelectorAll("#scope option")) if (option.value === scope) option.selected = true;
  document.title = fresh.title;
  document.body.dataset.here = fresh.body.dataset.here;
  focusLastUsed();
}

// The fields go in the URL. With stream_large_bodies, mitmproxy may pass a body on before we can answer.
async function send(action, fields, nextPage) {
  if (isSending) return;
  isSending = true;
  try {
    const response = await fetch(`${action}?${fields}`, { method: "POST" });
    const answer = await response.json();
    if (response.ok && nextPage) {
      history.replaceState(null, "", nextPage);
      document.body.dataset.here = "";
      scrollTo(0, 0);
    }
    await refresh(document.body.dataset.here || location.href);
    tell(answer.message, answer.offers);
  } catch {
    tell("The proxy did not answer.");
  }
  isSending = false;
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  lastUsed = submitter?.id ?? "";
  send(form.action, new URLSearchParams(new FormData(form, submitter)), form.dataset.then);
});

// By the second click of a double click, another button may have moved under the pointer.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

function dismiss() {
  tell("");
  focusLastUsed();
}

document.getElementById("dismiss").addEventListener("click", dismiss);
toast.addEventListener("keydown", (event) => event.key === "Escape" && dismiss());
