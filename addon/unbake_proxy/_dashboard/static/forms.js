localStorage.home = new URL(".", document.currentScript.src).pathname.replace(/static\/$/, ""); // for locked.js

const message = document.querySelector("#toast [role=status]");
const offers = document.getElementById("offers");

// A message stays until the next, since it may hold a warning.
function tell(text, widerPins = []) {
  message.textContent = text;
  offers.replaceChildren(
    ...widerPins.map((pin) => {
      const button = Object.assign(document.createElement("button"), { textContent: `Unpin ${pin.site} (${pin.choice})` });
      button.addEventListener("click", () => send("unpin", new URLSearchParams(pin)));
      return button;
    }),
  );
}

// The page is replaced in place, which keeps its scroll position and lets the focus stay.
async function refresh(url) {
  const response = await fetch(url);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const focused = document.activeElement.id;
  for (const part of [".mode", "main"]) document.querySelector(part).replaceWith(fresh.querySelector(part));
  document.title = fresh.title;
  document.body.dataset.here = fresh.body.dataset.here;
  history.replaceState(null, "", url);
  (document.getElementById(focused) ?? document.querySelector("main")).focus({ preventScroll: true });
}

// The fields go in the URL. With stream_large_bodies, mitmproxy may pass a body on before we can answer.
async function send(action, fields, then) {
  try {
    const response = await fetch(`${action}?${fields}`, { method: "POST" });
    const answer = await response.json();
    if (response.ok) await refresh(then || document.body.dataset.here || location.href);
    if (response.ok && then) scrollTo(0, 0);
    tell(answer.message, answer.offers);
  } catch {
    tell("The proxy did not answer.");
  }
}

document.addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const fields = new URLSearchParams(new FormData(form, submitter));
  send(submitter?.getAttribute("formaction") ?? form.action, fields, form.dataset.then);
});

document.getElementById("dismiss").addEventListener("click", () => tell(""));
