// Draws a list of {text, kind} as numbered lines that can be linked to: components/log.html.
const WINDOW = 250; // one to two times this many lines are drawn; earlier ones come on request

export function logView(box) {
  const [earlier, list] = box.children;
  let lines = [];
  let first = 0; // the index of the first line drawn
  let reach = Infinity; // the reader asked for everything from this index on
  let linked = null;

  function row(index) {
    const line = document.createElement("div");
    const link = document.createElement("a");
    line.id = `L${index + 1}`;
    link.href = `#${line.id}`;
    link.tabIndex = -1;
    link.ariaLabel = link.dataset.number = index + 1;
    line.append(link, document.createElement("span"));
    return line;
  }

  function draw() {
    const following = box.scrollTop + box.clientHeight >= box.scrollHeight - 30;
    const from = Math.min(reach, Math.max(0, Math.floor(lines.length / WINDOW - 1) * WINDOW));
    if (from < first || (from > first && following)) {
      first = from;
      list.replaceChildren();
    }
    const rows = [...list.children];
    for (const extra of rows.slice(lines.length - first)) extra.remove();
    for (let index = first; index < lines.length; index++) {
      const line = rows[index - first] ?? list.appendChild(row(index));
      const { text, kind = "" } = lines[index];
      if (line.lastChild.textContent !== text) line.lastChild.textContent = text;
      const classes = `line ${kind}${index === linked ? " linked" : ""}`;
      if (line.className !== classes) line.className = classes;
    }
    earlier.hidden = first === 0;
    if (following) box.scrollTop = box.scrollHeight;
  }

  function followLink() {
    const index = Number(/^#L(\d+)$/.exec(location.hash)?.[1]) - 1;
    if (index === linked || !(index >= 0 && index < lines.length)) return;
    linked = index;
    reach = Math.min(reach, Math.max(0, index - 20));
    draw();
    list.children[index - first].scrollIntoView({ block: "center" });
  }

  earlier.addEventListener("click", () => {
    const top = first;
    reach = Math.max(0, first - 8 * WINDOW);
    draw();
    box.scrollTop = list.children[top - first].offsetTop;
  });
  addEventListener("hashchange", followLink);

  return (all) => {
    lines = all;
    draw();
    followLink();
  };
}
