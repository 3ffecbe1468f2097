// Permission requests and questions that await an answer.
import { alternate, attempt, diff, make } from "./dom.js";

/**
 * @typedef {import("./api.js").Ask} Ask
 * @typedef {(body: object) => Promise<unknown>} Reply
 */

// So that a click or key meant for something else cannot answer a card that has just moved there.
const ARMING_MS = 500;

/**
 * @param {string} label
 * @param {string} className
 * @param {() => Promise<unknown>} action
 */
function button(label, className, action) {
  return Object.assign(make("button", className, label), { onclick: attempt(action), disabled: true });
}

/** @param {string} placeholder */
function field(placeholder) {
  return Object.assign(make("input", ""), { placeholder, ariaLabel: placeholder });
}

/** @param {import("./api.js").Field} field */
function laidOut({ kind, label, text, pieces, hunks }) {
  if (kind === "diff") return diff(hunks ?? []);
  if (kind === "subject") return make("pre", "", ...alternate(pieces ?? [text], (piece) => make("mark", "", piece)));
  return make("p", kind === "detail" ? "dim" : "", make("span", "label", label), " ", text);
}

/**
 * @param {Ask} ask
 * @param {Reply} reply
 */
function permission(ask, reply) {
  const message = field("Tell the model why (optional)");
  const answer = (/** @type {string} */ word) => () =>
    reply({ reply: word, message: message.value || undefined });
  return [
    make("h3", "", ask.question, " ", make("small", "dim", ask.tool)),
    ...ask.fields.map(laidOut),
    make("div", "choices",
      button("Allow once", "primary", answer("once")),
      ask.always.length ? button("Always", "", answer("always")) : "",
      button("Reject", "danger", answer("reject")),
      message),
  ];
}

/**
 * @param {Ask} ask
 * @param {Reply} reply
 */
function questions(ask, reply) {
  const sets = (ask.questions ?? []).map(({ question, options, multiple }, index) => {
    const common = { type: multiple ? "checkbox" : "radio", name: `${ask.id}-${index}` };
    const labels = options.map((value) =>
      make("label", "", Object.assign(make("input", ""), common, { value }), ` ${value}`));
    return make("fieldset", "", make("legend", "", make("h3", "", question)), ...labels, field("Something else"));
  });
  const picks = (/** @type {HTMLElement} */ set) =>
    [...set.querySelectorAll("input")]
      .filter((input) => input.checked || (input.type === "text" && input.value))
      .map((input) => input.value);
  return [
    ...sets,
    make("div", "choices",
      button("Answer", "primary", () => reply({ answers: sets.map(picks) })),
      button("Decline", "", () => reply({ reply: "reject" }))),
  ];
}

export class Asks {
  /**
   * @param {HTMLElement} element
   * @param {(route: string, body: object) => Promise<unknown>} post to the session
   */
  constructor(element, post) {
    this.element = element;
    this.element.replaceChildren();
    this.post = post;
    /** @type {Map<string, HTMLElement>} */
    this.cards = new Map();
    this.arming = 0;
  }

  rearm() {
    const disable = (/** @type {boolean} */ disabled) =>
      this.element.querySelectorAll("button").forEach((each) => (each.disabled = disabled));
    disable(true);
    clearTimeout(this.arming);
    this.arming = setTimeout(() => disable(false), ARMING_MS);
    document.title = this.cards.size ? `(${this.cards.size}) Zuno` : "Zuno";
  }

  /**
   * @param {string} kind
   * @param {Ask} ask
   */
  add(kind, ask) {
    if (ask.abandoned || this.cards.has(ask.id)) return;
    /** @type {Reply} */
    const reply = (body) => this.post(`${kind}/${ask.id}/reply`, body);
    const card = make("section", "ask", ...(kind === "question" ? questions : permission)(ask, reply));
    this.cards.set(ask.id, card);
    this.element.append(card);
    this.rearm();
  }

  /** @param {import("./api.js").ZunoEvent} event */
  take({ type, data }) {
    const [kind, what] = type.split(".");
    if (what === "asked") {
      this.add(kind, data);
    } else if ((what === "replied" || what === "abandoned") && this.cards.has(data.id)) {
      this.cards.get(data.id)?.remove();
      this.cards.delete(data.id);
      this.rearm();
    }
  }
}
