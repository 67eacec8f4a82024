// The replay bar: components/scrubber.html.
const STEP_MS = 350;
const MOST_STEPS = 60;

export function attachScrubber(bar, run) {
  const [range, output, play] = ["input", "output", "[data-play]"].map((s) => bar.querySelector(s));
  let timer = null;

  function show() {
    range.max = run.last;
    range.value = run.position;
    output.value = `${run.position} / ${run.last}`;
  }

  function remember() {
    const address = new URL(location.href);
    if (run.at === null) address.searchParams.delete("at");
    else address.searchParams.set("at", run.at);
    history.replaceState(history.state, "", address);
  }

  function stop() {
    clearInterval(timer);
    timer = null;
    play.ariaPressed = "false";
  }

  function start() {
    if (run.at === null) run.seek(1);
    play.ariaPressed = "true";
    timer = setInterval(() => {
      run.seek(run.position + Math.ceil(run.last / MOST_STEPS));
      if (run.at === null) settle();
    }, STEP_MS);
  }

  function settle() {
    stop();
    remember();
  }

  play.addEventListener("click", () => (timer ? settle() : start()));
  range.addEventListener("input", () => {
    stop();
    run.seek(range.valueAsNumber);
  });
  range.addEventListener("change", remember);
  bar.querySelector("[data-to-end]").addEventListener("click", () => {
    run.seek(run.last);
    settle();
  });
  run.addEventListener("move", show);
  show();
}
