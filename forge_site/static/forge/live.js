// Follows a run's log. After a lost connection it resumes from the last number it saw.
const log = document.getElementById("log");
let last = 0;
let refreshing = Promise.resolve();

function line(event) {
  const data = event.data;
  switch (event.kind) {
    case "run.output":
      return (data.skipped ? "[…]\n" : "") + data.text.replace(/\x1b\[[0-?]*[@-~]/g, "");
    case "run.phase":
      return `[run ${data.repeat}: ${data.phase}]\n`;
    case "run.ended":
      return `[run ${data.repeat} ended: ${data.stopped_by ?? `exit status ${data.exit_code}`}]\n`;
    case "attempt.status":
      return data.detail ? `[${data.detail}]\n` : "";
    default:
      return "";
  }
}

async function refresh() {
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  document.getElementById("summary").replaceWith(page.getElementById("summary") ?? "Sign in again.");
  document.title = page.title;
}

function connect() {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/logs/${log.dataset.run}?after=${last}`);
  socket.onmessage = (message) => {
    const events = JSON.parse(message.data);
    const following = log.scrollTop + log.clientHeight >= log.scrollHeight - 20;
    log.append(events.map(line).join(""));
    if (following) log.scrollTop = log.scrollHeight;
    last = events.at(-1).number;
    if (events.some((event) => event.kind === "mission.status")) refreshing = refreshing.then(refresh, refresh);
  };
  socket.onclose = () => setTimeout(connect, 1000);
}

if (log) connect();
