// What every page does. Each works without it, apart from the live parts.
import "./live.js";

const root = document.documentElement;
const dates = new Intl.DateTimeFormat(root.lang, { dateStyle: "medium", timeStyle: "short" });
const clock = new Intl.DateTimeFormat(root.lang, { timeStyle: "medium" });

htmx.onLoad((part) => {
  for (const time of part.querySelectorAll("time[datetime]")) {
    time.textContent = ("clock" in time.dataset ? clock : dates).format(new Date(time.dateTime));
  }
});

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  // Choosing the system's own theme goes back to following the system.
  root.dataset.theme = next === system ? "" : next;
  document.cookie = `forge_theme=${root.dataset.theme}; path=/; max-age=31536000; samesite=lax`;
}

async function copy(button) {
  // Browsers offer the clipboard only on localhost and over HTTPS.
  if (!navigator.clipboard) return getSelection().selectAllChildren(button);
  await navigator.clipboard.writeText(button.dataset.copy);
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1200);
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-switch-theme]")) switchTheme();
  if (target.closest("[data-copy]")) copy(target.closest("[data-copy]"));
  closeMenus(target.closest("summary")?.parentElement);
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus());

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented) return;
  const question = form.dataset.confirm;
  if (form.ariaBusy === "true" || (question && !confirm(question))) event.preventDefault();
  else if (form.method === "post") form.ariaBusy = "true";
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.xhr.responseURL.includes("/sign-in/")) location.assign(location.href);
});
for (const name of ["htmx:responseError", "htmx:sendError", "htmx:beforeRequest"]) {
  document.addEventListener(name, () => {
    document.getElementById("unanswered").hidden = name === "htmx:beforeRequest";
  });
}
// An answer must not outlive the input that it was about.
document.addEventListener("input", ({ target }) => {
  document.getElementById(target.form?.dataset.clears)?.replaceChildren();
});

for (const name of ["dragenter", "dragleave", "drop"]) {
  document.addEventListener(name, ({ target }) => {
    if (target.type === "file") target.classList.toggle("dragging", name === "dragenter");
  });
}
// Said before the upload, which the server would cut off.
document.addEventListener("input", ({ target }) => {
  if (!target.dataset.maxBytes) return;
  const size = [...target.files].reduce((sum, file) => sum + file.size, 0);
  target.setCustomValidity(size > Number(target.dataset.maxBytes) ? target.dataset.tooLarge : "");
  target.reportValidity();
});
