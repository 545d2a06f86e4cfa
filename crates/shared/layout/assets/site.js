// Local times, countdowns, copy buttons, live pages and security keys. Only the last need it.
/// <reference lib="dom" />
/// <reference lib="dom.iterable" />
"use strict";

const local = new Intl.DateTimeFormat(undefined, {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  timeZoneName: "short",
});

/** @param {number} seconds */
function span(seconds) {
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(
    Math.floor,
  );
  if (days) return `${days}d ${hours}h`;
  return hours ? `${hours}h ${minutes}m` : `${minutes}m ${seconds % 60}s`;
}

function count() {
  for (const left of document.querySelectorAll("[data-until]")) {
    const seconds = Math.ceil(
      (Date.parse(left.getAttribute("data-until") ?? "") - Date.now()) / 1000,
    );
    left.textContent = seconds > 0 ? ` (in ${span(seconds)})` : "";
  }
}

function enhance() {
  for (const time of document.querySelectorAll("time"))
    time.textContent = local.format(new Date(time.dateTime));
  for (const box of navigator.clipboard
    ? document.querySelectorAll(".copy:not(:has(button))")
    : []) {
    const button = Object.assign(document.createElement("button"), {
      type: "button",
      textContent: "Copy",
    });
    button.addEventListener("click", async () => {
      await navigator.clipboard.writeText(box.querySelector("code")?.textContent ?? "");
      button.textContent = "Copied";
    });
    box.append(button);
  }
  count();
}

/** The forms that the reader has typed in. @type {WeakSet<Element>} */
const edited = new WeakSet();
/** How many refreshes in a row have waited for the reader to finish selecting text. */
let postponed = 0;

/** What tells a form from the others, in any version of its page. @param {HTMLFormElement} form */
function purposeOf(form) {
  const controls = [
    ...form.querySelectorAll("[name]:not([name=csrf], [name=once], [name=idempotency_key])"),
  ];
  const fixed = controls.map((control) => [
    control.getAttribute("name"),
    control.matches("button, [type=hidden]") && control.getAttribute("value"),
  ]);
  return JSON.stringify([form.getAttribute("action"), fixed]);
}

/** A notice for each text that was typed in a form that has gone. @param {HTMLFormElement} form */
function salvage(form) {
  /** @param {string} tag @param {string} className @param {(Node | string)[]} children */
  const make = (tag, className, ...children) => {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  };
  const fields = [...form.querySelectorAll("textarea"), ...form.querySelectorAll("input")];
  return fields
    .filter(({ value, defaultValue }) => value && value !== defaultValue)
    .map(({ value }) =>
      make(
        "div",
        "notice hot",
        make(
          "p",
          "",
          "This page has moved on, and the form that you were filling in no longer applies. You had typed:",
        ),
        make("div", "copy", make("pre", "", make("code", "", value))),
      ),
    );
}

/** Gives a page's next version what its reader has opened and typed. @param {Element} main @param {Element} next */
function carryOver(main, next) {
  /** @param {Element} details */
  const nameOf = (details) =>
    `${details.parentElement?.closest("[id]")?.id} ${details.querySelector("summary")?.textContent}`;
  const wasOpen = new Map(
    [...main.querySelectorAll("details")].map((details) => [nameOf(details), details.open]),
  );
  for (const details of next.querySelectorAll("details"))
    details.open = wasOpen.get(nameOf(details)) ?? details.open;
  for (const form of main.querySelectorAll("form")) {
    if (!edited.has(form) && !form.matches(":focus-within, :has([aria-invalid])")) continue;
    const twin = [...next.querySelectorAll("form")].find(
      (other) => purposeOf(other) === purposeOf(form),
    );
    if (twin) twin.replaceWith(form);
    else next.prepend(...salvage(form));
  }
  // These hold what the site cannot show again: a secret, or salvaged text.
  next.prepend(...main.querySelectorAll(":scope > .notice:has(.copy)"));
}

/** Swaps in the page's next version. */
async function refresh() {
  if (!document.querySelector("main")?.dataset.live || document.hidden) return;
  const answer = await fetch(location.href, { headers: { "x-refresh": "1" } });
  const next = new DOMParser()
    .parseFromString(await answer.text(), "text/html")
    .querySelector("main");
  const main = document.querySelector("main");
  if (!answer.ok || !main || !next || next.dataset.live === main.dataset.live) return;
  const focused = document.activeElement;
  const isSelecting = getSelection()?.toString() && !focused?.closest("form");
  if (isSelecting && postponed++ < 2) return;
  postponed = 0;
  carryOver(main, document.adoptNode(next));
  main.replaceWith(next);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  enhance();
}

/**
 * Has a security key register or sign.
 * @param {string | PublicKeyCredentialRequestOptionsJSON} asks Where to get a challenge, or what to sign.
 * @param {string} token
 */
async function askKey(asks, token) {
  if (!window.PublicKeyCredential?.parseCreationOptionsFromJSON)
    throw new Error("it needs HTTPS and a current browser.");
  /** @param {Credential | null} made */
  const answer = (made) => /** @type {PublicKeyCredential} */ (made).toJSON();
  if (typeof asks !== "string")
    return answer(
      await navigator.credentials.get({
        publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(asks),
      }),
    );
  const { ok, message, challenge, options } = await (
    await fetch(asks, { method: "POST", headers: { "x-csrf-token": token } })
  ).json();
  if (!ok) throw new Error(message);
  return {
    challenge,
    ...answer(
      await navigator.credentials.create({
        publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options),
      }),
    ),
  };
}

// The second half of a double click could land on the next page, and press a button there.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("form button"))
    event.preventDefault();
});

// Back loads a page afresh. Its forms then get the mark that they were sent with, so that the site knows a repeat.
const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (
  performance.getEntriesByType("navigation")
);
const sentBefore = arrival?.type === "back_forward" ? history.state?.once : undefined;
addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const once = form.querySelector("input[name=once]");
  if (!(once instanceof HTMLInputElement)) return;
  once.value = sentBefore ?? once.value;
  // A question has no address of its own, so Back leads to the page that it was asked on.
  history.replaceState({ once: once.value }, "", new FormData(form).get("ask.from")?.toString());
});

addEventListener("submit", async (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  const [field, alert] = [
    form.querySelector("[data-security-key]"),
    form.querySelector("[role=alert]"),
  ];
  if (!(field instanceof HTMLInputElement) || !alert) return;
  event.preventDefault();
  try {
    field.value = JSON.stringify(
      await askKey(
        JSON.parse(field.dataset.securityKey ?? ""),
        String(new FormData(form).get("csrf")),
      ),
    );
    form.submit();
  } catch (error) {
    alert.textContent = `The security key was not used: ${error instanceof Error ? error.message : error}`;
    alert.removeAttribute("hidden");
  }
});

addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("form");
  if (form) edited.add(form);
});
document.addEventListener("visibilitychange", () => refresh().catch(() => {}));
enhance();
setInterval(count, 1000);
setInterval(() => refresh().catch(() => {}), 4000);
