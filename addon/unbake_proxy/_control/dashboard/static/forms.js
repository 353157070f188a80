// Forms go through fetch, to carry the token in a header that no other page can set.
const token = document.querySelector("meta[name=token]").content;
const toast = document.getElementById("toast");

function tell(message) {
  toast.textContent = message;
  toast.hidden = false;
  setTimeout(() => (toast.hidden = true), 6000);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  try {
    const response = await fetch(form.action, { method: "POST", headers: { "X-Unbake-Token": token }, body });
    const { message } = await response.json();
    if (!response.ok) return tell(message);
    sessionStorage.message = form.dataset.then ? message : `${message} Reload the page to see it.`;
    if (form.dataset.then) location.assign(form.dataset.then);
    else location.reload();
  } catch {
    tell("The proxy did not answer.");
  }
});

document.getElementById("other-encoding")?.addEventListener("change", ({ target }) => {
  Object.assign(document.getElementById("pin-other"), { value: target.value, disabled: !target.value });
});

if (sessionStorage.message) {
  tell(sessionStorage.message);
  delete sessionStorage.message;
}
