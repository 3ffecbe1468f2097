// A session's messages and calls, from its history and as they happen.
import { diff, make, prose, visible } from "./dom.js";

/** @typedef {import("./api.js").Message} Message */

const LIVE_OUTPUT_MAX = 20000;

class Call {
  /** @param {string} tool */
  constructor(tool) {
    this.title = make("code", "");
    this.status = make("span", "dim", "…");
    this.output = make("pre", "");
    const summary = make("summary", "", make("strong", "", tool), this.title, this.status);
    this.element = make("details", "", summary, this.output);
  }

  /**
   * @param {string} status
   * @param {number} [exit]
   */
  end(status, exit) {
    this.status.className = exit ? "failed" : status;
    this.status.textContent = exit ? `exit ${exit}` : status === "completed" ? "✓" : status;
    this.ended = true;
  }
}

/** @param {Message} message */
function textOf(message) {
  return message.parts.map((part) => (part.type === "text" ? part.text : "")).join("");
}

/**
 * @param {string} label
 * @param {string} text
 */
function folded(label, text) {
  return make("details", "dim", make("summary", "", label), make("pre", "", text));
}

export class Transcript {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.element.replaceChildren();
    /** @type {Map<string | undefined, Call>} */
    this.calls = new Map();
    /** @type {Set<string>} the ids of messages, and the warnings, that are shown */
    this.shown = new Set();
    this.draft = make("div", "prose");
    this.draftText = "";
  }

  /**
   * @param {string | undefined} id
   * @param {string | undefined} tool
   */
  call(id, tool) {
    const call = this.calls.get(id) ?? new Call(tool ?? "");
    this.calls.set(id, call);
    return call;
  }

  /** @param {import("./api.js").Part} part */
  partElement(part) {
    if (part.type === "reasoning") return folded("Reasoning", part.text ?? "");
    if (part.type !== "call") return prose(part.text ?? "");
    const call = this.call(part.id, part.name);
    const named = Object.values(part.input ?? {}).find((value) => typeof value === "string");
    call.title.textContent ||= visible(String(named ?? "").slice(0, 500));
    return call.element;
  }

  /**
   * @param {Message} message
   * @returns {HTMLElement[]}
   */
  elements(message) {
    if (this.shown.has(message.id)) return [];
    this.shown.add(message.id);
    if (message.role === "assistant") return message.parts.map((part) => this.partElement(part));
    if (message.synthetic) return [folded("Note to the model", textOf(message))];
    if (message.role === "user") {
      const images = message.parts.filter((part) => part.type === "image").map((part) =>
        Object.assign(make("img", ""), { alt: "Attached image", src: `data:${part.mime};base64,${part.data}` }));
      return [make("div", "user", textOf(message), ...images)];
    }
    const call = this.call(message.callID, message.name);
    call.output.textContent = visible(textOf(message));
    if (!call.ended) call.end(message.status ?? "", Number(/\[exit status (\d+)\]/.exec(textOf(message))?.[1]));
    return call.element.isConnected ? [] : [call.element];
  }

  /** @param {Message[]} messages older than those shown, oldest first */
  prepend(messages) {
    this.element.prepend(...new Set(messages.flatMap((message) => this.elements(message))));
  }

  /** @param {string} text the reply so far; "" once it is stored or void */
  showDraft(text) {
    this.draftText = text;
    this.draft.remove();
    if (text) this.element.append((this.draft = prose(text)));
  }

  /**
   * @param {string} className
   * @param {string} text
   */
  notice(className, text) {
    this.element.append(make("p", `notice ${className}`, text));
  }

  /** @param {import("./api.js").ZunoEvent} event */
  callEvent({ type, data }) {
    const call = this.call(data.callID, data.tool);
    if (!call.element.isConnected) this.element.append(call.element);
    if (data.title) call.title.textContent = visible(data.title);
    if (type === "output.delta") {
      call.output.textContent = (call.output.textContent + visible(data.text)).slice(-LIVE_OUTPUT_MAX);
      call.element.open = true;
    } else if (type === "call.finished") {
      call.end(data.status, data.exit);
      if (data.error) call.output.textContent = visible(data.error);
      if (data.diff) call.element.append(diff(data.diff));
      call.element.open = Boolean(data.diff || data.error || data.exit);
    }
  }

  /** @param {import("./api.js").ZunoEvent} event */
  take(event) {
    const { type, data } = event;
    if (type === "message") {
      if (data.role === "assistant") this.showDraft("");
      this.element.append(...this.elements(data));
    } else if (type === "text.delta") {
      this.showDraft(this.draftText + data.text);
    } else if (type === "retry") {
      this.showDraft("");
      this.notice("dim", `Trying again: ${data.message}`);
    } else if (type === "warning" && !this.shown.has(data.message)) {
      this.shown.add(data.message);
      this.notice("warning", data.message);
    } else if (type === "turn.finished" && data.status !== "completed") {
      this.showDraft("");
      this.notice(data.status, data.error?.message ?? "Interrupted.");
    } else if (type.startsWith("call.") || type === "output.delta") {
      this.callEvent(event);
    }
  }
}
