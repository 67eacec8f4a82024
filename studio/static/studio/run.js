// A run's event stream, as a fold over its log, and the dialog that a citation opens.
import { run } from "../forge/live.js";
import { logView } from "../forge/log.js";

// The fields that say most about an event, in the order in which they are shown.
const TELLING = "status wants target tool input model what to title text question answer decision reason error lost message";
const LONGEST = 160;

function line({ kind, at, data }, began) {
  const seconds = ((new Date(at) - began) / 1000).toFixed(1);
  const fields = TELLING.split(" ").filter((name) => data[name]);
  const said = fields.map((name) => data[name]).join(" · ").slice(0, LONGEST).replace(/\s+/g, " ");
  const troubled = data.error || data.lost || /refused|retry|fallback/.test(kind);
  const who = data.agent ? `${data.agent}: ` : "";
  return { text: `+${seconds}s ${who}${kind}  ${said}`, kind: troubled ? "stderr" : "" };
}

const details = document.getElementById("event");

function showChosenEvent() {
  const number = Number(/^#L(\d+)$/.exec(location.hash)?.[1]);
  const event = number <= run.position && run.events[number - 1];
  details.hidden = !event;
  if (!event || details.dataset.number === String(number)) return;
  details.dataset.number = number;
  details.replaceChildren();
  for (const [name, value] of Object.entries({ kind: event.kind, at: event.at, ...event.data })) {
    const [term, text] = ["dt", "dd"].map((tag) => details.appendChild(document.createElement(tag)));
    term.textContent = name;
    text.textContent = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  }
}

const show = logView(document.getElementById("log"));
run.fold({
  start: () => [],
  step: (lines, event) => lines.push(line(event, new Date(run.events[0].at))),
  show(lines) {
    show(lines);
    showChosenEvent();
  },
});
addEventListener("hashchange", showChosenEvent);

const dialog = document.getElementById("excerpt");
document.addEventListener("click", async (click) => {
  const citation = click.target.closest("a.citation");
  if (!citation || click.ctrlKey || click.metaKey || click.shiftKey) return;
  click.preventDefault();
  dialog.replaceChildren(); // Never the last citation's quote, should this one fail to load.
  await htmx.ajax("GET", citation.pathname, dialog);
  const quote = dialog.querySelector("#quote");
  if (!quote) return location.assign(citation.href);
  dialog.showModal();
  quote.scrollIntoView({ block: "center" });
});
