// The market's pages: a unit's cameras on one clock, its shortcuts, and the order form's total.
// Without it each video has its own controls, and every link and form still works.
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />

/** How far a camera may stray from the first before it is put back, in seconds. */
const MOST_DRIFT = 0.15;
/** The width of a plot, in its own units. */
const PLOT_WIDTH = 1000;

/** Plays a unit's videos as one take, and moves a line through its plots. */
class Player {
  time = 0;
  isPlaying = false;

  /** @param {HTMLElement} root */
  constructor(root) {
    this.root = root;
    this.videos = [...root.querySelectorAll("video")];
    this.slider = /** @type {HTMLInputElement} */ (root.querySelector("[type=range]"));
    this.button = /** @type {HTMLButtonElement} */ (root.querySelector("[data-play]"));
    this.clock = /** @type {HTMLElement} */ (root.querySelector("[data-clock]"));
    for (const video of this.videos) {
      video.controls = false;
      video.addEventListener("click", () => this.toggle());
      video.addEventListener("error", () => this.excuse(video));
      if (video.error) this.excuse(video);
    }
    this.button.addEventListener("click", () => this.toggle());
    this.slider.addEventListener("input", () => this.seek(this.slider.valueAsNumber));
    const speed = root.querySelector("select");
    speed?.addEventListener("change", () =>
      this.videos.forEach((video) => (video.playbackRate = Number(speed.value))),
    );
    for (const mark of root.querySelectorAll("button[data-at]")) {
      mark.removeAttribute("disabled");
      mark.addEventListener("click", () => this.seek(Number(mark.getAttribute("data-at"))));
    }
    for (const plot of root.querySelectorAll("svg.over-time")) {
      plot.addEventListener("click", (event) => {
        const { left, width } = plot.getBoundingClientRect();
        const { clientX } = /** @type {MouseEvent} */ (event);
        this.seek(((clientX - left) / width) * this.length);
      });
    }
    root.querySelector(".transport")?.removeAttribute("hidden");
    this.draw();
    setInterval(() => this.follow(), 50);
    if (!matchMedia("(prefers-reduced-motion: reduce)").matches) this.toggle();
  }

  /** The take's length. Before its checks have run, only the videos know it. */
  get length() {
    return (
      Number(this.root.dataset.seconds) ||
      Math.max(0, ...this.videos.map((video) => this.lengthOf(video)))
    );
  }

  /** @param {HTMLVideoElement} video */
  lengthOf(video) {
    return Number(video.dataset.seconds) || (Number.isFinite(video.duration) ? video.duration : 0);
  }

  /**
   * Says that a video cannot be played, and goes on with the others.
   * @param {HTMLVideoElement} video
   */
  excuse(video) {
    video.closest("figure")?.querySelector("[role=status]")?.removeAttribute("hidden");
    this.videos = this.videos.filter((other) => other !== video);
    if (this.videos.length === 0) this.stop();
  }

  toggle() {
    if (this.isPlaying || this.videos.length === 0) return this.stop();
    this.isPlaying = true;
    this.seek(this.time >= this.length - 0.05 ? 0 : this.time);
  }

  stop() {
    this.isPlaying = false;
    for (const video of this.videos) video.pause();
    this.draw();
  }

  /** @param {number} seconds */
  seek(seconds) {
    this.time = Math.max(0, Math.min(seconds, this.length));
    for (const video of this.videos) this.place(video, 0);
    this.draw();
  }

  /**
   * Brings a video to the take's time. Its file may go on with another episode, so it stops at its own end.
   * @param {HTMLVideoElement} video
   * @param {number} slack
   */
  place(video, slack) {
    const last = (this.lengthOf(video) || Infinity) - 0.02;
    const wanted = Number(video.dataset.from) + Math.min(this.time, last);
    const plays = this.isPlaying && this.time < last;
    if (!plays) video.pause();
    if (Math.abs(video.currentTime - wanted) > slack && !(video.seeking && slack > 0))
      video.currentTime = wanted;
    if (plays && video.paused && !video.ended)
      video.play().catch((error) => error.name === "NotAllowedError" && this.stop());
  }

  /** The longest video is the clock, and the others keep up with it. */
  follow() {
    const [leader, ...others] = [...this.videos].sort(
      (a, b) => this.lengthOf(b) - this.lengthOf(a),
    );
    if (!this.isPlaying || !leader || leader.readyState === 0) return;
    this.time = Math.max(0, leader.currentTime - Number(leader.dataset.from));
    if (leader.ended || this.time >= (this.lengthOf(leader) || Infinity) - 0.05) {
      this.stop();
      return this.seek(this.length);
    }
    for (const video of others) this.place(video, MOST_DRIFT * video.playbackRate);
    this.draw();
  }

  draw() {
    this.button.textContent = this.isPlaying ? "Pause" : "Play";
    this.slider.max = String(this.length);
    this.slider.value = String(this.time);
    this.clock.textContent = `${this.time.toFixed(1)} of ${this.length.toFixed(1)} s`;
    const across = this.length > 0 ? (this.time / this.length) * PLOT_WIDTH : 0;
    for (const line of this.root.querySelectorAll(".now"))
      line.setAttribute("transform", `translate(${across})`);
  }
}

/**
 * Does what a key stands for. A decision costs credits, so its key only leads to its button.
 * @param {KeyboardEvent} event
 * @param {Player | undefined} player
 */
function shortcut(event, player) {
  const target = /** @type {Element} */ (event.target);
  if (
    event.ctrlKey ||
    event.metaKey ||
    event.altKey ||
    target.closest("textarea, select, input:not([type=range]), dialog")
  )
    return;
  const key = event.key.toLowerCase();
  const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
    (one) => one.getAttribute("aria-keyshortcuts") === key,
  );
  if (key === " " && player && !target.closest("button:not([aria-keyshortcuts]), summary")) {
    // Someone who has gone to a decision's button, and looks once more, has not decided.
    if (target instanceof HTMLButtonElement) target.blur();
    player.toggle();
  } else if (key === "arrowleft" && player) player.seek(player.time - 1);
  else if (key === "arrowright" && player) player.seek(player.time + 1);
  else if (control instanceof HTMLAnchorElement) control.click();
  else if (control instanceof HTMLElement) {
    const folded = control.closest("details");
    if (folded) folded.open = true;
    (folded?.querySelector("select") ?? control).focus();
  } else return;
  event.preventDefault();
}

/**
 * Keeps an order's total up to date. A listing's option ends in its price.
 * @param {HTMLOutputElement} total
 */
function addUp(total) {
  const fields = new FormData(total.form ?? undefined);
  const credits =
    Number(String(fields.get("listing")).split(" ")[1]) *
    Number(String(fields.get("quantity")).replaceAll(",", ""));
  const dollars = (credits / 100).toLocaleString("en-US", { minimumFractionDigits: 2 });
  const isKnown = Number.isSafeInteger(credits) && credits > 0;
  total.value = isKnown
    ? `${credits.toLocaleString("en-US")} ${credits === 1 ? "credit" : "credits"} (US$${dollars})`
    : "–";
}

const root = document.querySelector(".player:has(video)");
const player = root instanceof HTMLElement ? new Player(root) : undefined;
const shortcuts = document.querySelector(".shortcuts");
if (shortcuts) {
  shortcuts.removeAttribute("hidden");
  addEventListener("keydown", (event) => shortcut(event, player));
}
const total = document.querySelector("output[data-total]");
if (total instanceof HTMLOutputElement) {
  total.form?.addEventListener("input", () => addUp(total));
  addEventListener("pageshow", () => addUp(total));
  addUp(total);
}
