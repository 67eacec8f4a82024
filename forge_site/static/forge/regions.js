// Brings a page up to date: fetches it again, and replaces each [data-region] that has changed.
// One with data-pinned="ID" stays as it is, and the element of that id is shown instead.

const served = new Map(regionsOf(document).map((region) => [region.id, essence(region)]));
let wanted = null;
let fetching = false;

function regionsOf(page) {
  return [...page.querySelectorAll("[data-region]")];
}

function essence(region) {
  // The CSRF token is masked afresh for each answer.
  return region.outerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"/g, "");
}

function replace(old, fresh) {
  for (const details of old.querySelectorAll("details[id]")) {
    fresh.querySelector(`#${CSS.escape(details.id)}`)?.toggleAttribute("open", details.open);
  }
  const focused = old.contains(document.activeElement) && document.activeElement.id;
  // The region itself stays, so that a screen reader announces the change.
  for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
  old.replaceChildren(...fresh.childNodes);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  htmx.process(old);
  htmx.trigger(old, "htmx:load", { elt: old });
}

function filters() {
  const query = new URLSearchParams(location.search);
  query.delete("at");
  return query.toString();
}

async function load(address) {
  const asked = filters();
  const answer = await fetch(address);
  if (answer.redirected) return location.replace(answer.url);
  if (!answer.ok) throw new Error(`The server answered ${answer.status}`);
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  // A search that was typed meanwhile must not be overwritten.
  if (filters() !== asked) return void (wanted ??= new URL(location.href));
  for (const fresh of regionsOf(page)) {
    const old = document.getElementById(fresh.id);
    if (!old || served.get(fresh.id) === essence(fresh)) continue;
    served.set(fresh.id, essence(fresh));
    if (old.dataset.pinned) document.getElementById(old.dataset.pinned).hidden = false;
    else replace(old, fresh);
  }
  document.title = page.title;
  const [icon, next] = [document, page].map((each) => each.querySelector("link[rel=icon]"));
  if (icon.getAttribute("href") !== next.getAttribute("href")) icon.replaceWith(next);
}

document.addEventListener("htmx:afterSwap", ({ target }) => served.delete(target.id));

/** One request at a time; the newest wish wins. `at` asks for the page as of that event. */
export async function refresh(at = null) {
  wanted = new URL(location.href);
  if (at === null) wanted.searchParams.delete("at");
  else wanted.searchParams.set("at", at);
  if (fetching) return;
  fetching = true;
  while (wanted) {
    const address = wanted;
    wanted = null;
    try {
      await load(address);
    } catch {
      wanted ??= address;
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
  fetching = false;
}
