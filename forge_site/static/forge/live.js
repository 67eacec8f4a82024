// Follows one run's log, and replays it. Live and replay differ only in `position`: the server
// renders the page's regions as of that event, and each fold here is run over the same prefix.
import { refresh } from "./regions.js";
import { attachScrubber } from "./scrubber.js";

const root = document.documentElement;

function listen(path, onMessage) {
  let pause = 100;
  (function connect() {
    const socket = new WebSocket(location.origin.replace("http", "ws") + path());
    socket.onopen = () => {
      pause = 100;
      delete root.dataset.offline;
    };
    socket.onmessage = ({ data }) => onMessage(JSON.parse(data));
    socket.onclose = () => {
      if (pause > 200) root.dataset.offline = "";
      setTimeout(connect, pause);
      pause = Math.min(pause * 2, 3000);
    };
  })();
}

class Run extends EventTarget {
  events = []; // event N lies at index N - 1
  #folds = [];

  constructor({ live, last, at, quiet = "" }) {
    super();
    this.rendered = this.last = Number(last);
    this.at = at ? Number(at) : null; // null while following the end
    this.quiet = quiet.split(" ");
    root.toggleAttribute("data-replaying", this.at !== null);
    listen(
      () => `/ws/logs/${live}?after=${this.events.length}`,
      (batch) => this.#receive(batch),
    );
  }

  get position() {
    return this.at ?? this.last;
  }

  /** `start()` makes a state, `step(state, event)` changes it, and `show(state)` draws it. */
  fold({ start, step, show }) {
    this.#folds.push({ start, step, show, state: start(), done: 0 });
    this.#draw();
  }

  /** Go to the moment after event `number`; at or past the end, follow the run again. */
  seek(number) {
    this.at = number < this.last ? number : null;
    root.toggleAttribute("data-replaying", this.at !== null);
    refresh(this.at);
    this.#draw();
  }

  #receive(batch) {
    this.events.push(...batch);
    this.last = Math.max(this.last, this.events.length);
    const matters = (event) => event.number > this.rendered && !this.quiet.includes(event.kind);
    if (this.at === null && batch.some(matters)) refresh();
    // A long log arrives in many batches, and is drawn once.
    if (this.events.length >= this.rendered) this.#draw();
  }

  #draw() {
    const end = Math.min(this.position, this.events.length);
    for (const fold of this.#folds) {
      if (fold.done > end) Object.assign(fold, { state: fold.start(), done: 0 });
      while (fold.done < end) fold.step(fold.state, this.events[fold.done++]);
      fold.show(fold.state);
    }
    this.dispatchEvent(new Event("move"));
  }
}

const followed = document.querySelector("[data-live]");
export const run = followed && new Run(followed.dataset);

const scrubber = document.querySelector(".replay");
if (run && scrubber) attachScrubber(scrubber, run);

const kinds = document.querySelector("[data-news]")?.dataset.news;
if (kinds) listen(() => `/ws/news?${new URLSearchParams({ kinds })}`, () => refresh(run?.at));
