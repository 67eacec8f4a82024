// The log of a mission or a preparation, as a fold over its events.
import { run } from "./live.js";
import { logView } from "./log.js";

const words = document.getElementById("wording").dataset;
const ESCAPES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))/g;

function prefix(repeat) {
  return "repeats" in words ? `[${repeat}] ` : "";
}

function note(state, text) {
  state.lines.push({ text, kind: "note" });
}

/** An excerpt may end in mid-line, and a progress bar rewrites its line after each \r. */
function write(state, { repeat, stream, text, skipped }) {
  const source = `${repeat} ${stream}`;
  if (skipped) {
    state.open.delete(source);
    note(state, `${prefix(repeat)}… ${words.skipped}`);
  }
  for (const piece of text.match(/[^\n]*\n|[^\n]+/g) ?? []) {
    let line = state.open.get(source);
    if (!line) state.lines.push((line = { raw: "", kind: stream }));
    const states = (line.raw + piece.replace("\n", "")).split("\r");
    const latest = states.findLast(Boolean) ?? "";
    line.raw = states.at(-1) || `${latest}\r`;
    line.text = prefix(repeat) + latest.replace(ESCAPES, "");
    if (piece.endsWith("\n")) state.open.delete(source);
    else state.open.set(source, line);
  }
}

function step(state, { kind, data }) {
  if (kind === "run.output") write(state, data);
  if (kind === "preparation.step") state.lines.push({ text: data.text });
  if (kind === "attempt.status") {
    state.patched = data.task_type === "REPAIR_CANDIDATE";
    state.open.clear();
    if (data.status === "RUNNING" && data.lease_epoch > 1) note(state, words.resumed);
  }
  if (kind === "run.phase") {
    const patched = state.patched ? ` (${words.patched})` : "";
    note(state, prefix(data.repeat) + words[data.phase] + patched);
  }
  if (kind === "run.ended") {
    const how = data.stopped_by ? [words.stopped, data.stopped_by] : [words.exit, data.exit_code];
    note(state, prefix(data.repeat) + how.join(" "));
  }
}

const show = logView(document.getElementById("log"));
run.fold({
  start: () => ({ lines: [], open: new Map(), patched: false }),
  step,
  show: (state) => show(state.lines),
});
