// Forms in a modal dialog, where no refresh can disturb them, and the toast that tells what came of one.

import { reason } from "./daemon.js";
import { h, make, show } from "./dom.js";
import { notice, row, sentence } from "./parts.js";
import { refresh } from "./place.js";

/** @import { Attributes, Content } from "./dom.js" */
/** @typedef {Record<string, string>} Values A box that is not ticked is absent. */
/** @typedef {{title: string, about?: Content, fields?: Content, submit?: string, isWide?: boolean, isKept?: boolean, send: (values: Values) => Promise<string>}} Form With `isKept`, closing it loses nothing. */

/** @param {string} text @param {string} colour */
export function toast(text, colour = "good") {
  const shown = notice(colour, sentence(text));
  document.querySelector("#toasts")?.replaceChildren(shown);
  setTimeout(() => shown.remove(), colour === "good" ? 5000 : 12_000);
}

/** Does something that needs no form. @param {() => Promise<string>} work */
export async function attempt(work) {
  await work().then(toast, (error) => toast(reason(error), "bad"));
  refresh();
}

/** @param {string} label @param {Content} control */
const field = (label, control) => h("label.field", h("span", label), control);

/** @param {string} name @param {string} label @param {Attributes} attributes */
export const input = (name, label, attributes = {}) =>
  field(label, make("input", { name, autocomplete: "off", ...attributes }));

/** @param {string} name @param {string} label @param {Attributes} attributes */
export const textArea = (name, label, attributes = {}, value = "") =>
  field(
    label,
    Object.assign(make("textarea", { name, rows: 4, required: true, ...attributes }), { value }),
  );

/** @param {string} name @param {string} label @param {(string | number)[][]} options Values and their names. @param {unknown} chosen */
export const select = (name, label, options, chosen = null) =>
  field(
    label,
    make(
      "select",
      { name },
      options.map(([value, text]) =>
        make("option", { value, selected: value === chosen }, text ?? value),
      ),
    ),
  );

/** @param {string} name @param {string} label */
export const tick = (name, label, checked = false) =>
  h("label.check", make("input", { type: "checkbox", name, checked }), label);

/** @param {HTMLFormElement} form @returns {Values} */
export const valuesOf = (form) =>
  Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));

/** A refusal leaves the form open, with all that was typed. @param {Form} form */
export function ask({ title, about, fields, submit = title, isWide, isKept, send }) {
  // A double click must not open two.
  document.querySelector("dialog[open]")?.remove();
  const [refusal, confirm] = [make("div", { role: "alert" }), h("button.primary", submit)];
  const buttons = row(
    confirm,
    make("button", { type: "button", onclick: () => dialog.close() }, "Close"),
  );
  const form = /** @type {HTMLFormElement} */ (
    h("form", h("h2", title), about && h("p.soft", about), fields, refusal, buttons)
  );
  const dialog = /** @type {HTMLDialogElement} */ (
    make(isWide ? "dialog.roomy" : "dialog", { "aria-label": title }, form)
  );
  const untouched = JSON.stringify(valuesOf(form));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (confirm.hasAttribute("disabled")) return;
    confirm.setAttribute("disabled", "");
    try {
      toast(await send(valuesOf(form)));
      dialog.close();
    } catch (error) {
      show(refusal, notice("bad", sentence(reason(error))));
    }
    confirm.removeAttribute("disabled");
    refresh();
  });
  form.addEventListener("input", () => refusal.replaceChildren());
  form.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit(),
  );
  dialog.addEventListener("cancel", (event) => {
    if (
      !isKept &&
      JSON.stringify(valuesOf(form)) !== untouched &&
      !window.confirm("Discard what you typed?")
    )
      event.preventDefault();
  });
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return form;
}

/** @param {string} label @param {() => unknown} onclick @param {{look?: string, disabled?: boolean}} options */
export function button(label, onclick, { look = "", disabled = false } = {}) {
  const act = () => Promise.resolve(onclick()).catch((error) => toast(reason(error), "bad"));
  return make(
    `button.${look}`,
    { type: "button", "data-key": label, disabled, onclick: act },
    label,
  );
}
