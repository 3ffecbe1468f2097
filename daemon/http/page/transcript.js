// A session's events, which are shown alike whether they are stored or live.
import { diff, make, prose, visible } from "./dom.js";

/**
 * @typedef {import("./api.js").Message} Message
 * @typedef {import("./api.js").ZunoEvent} ZunoEvent
 */

const LIVE_OUTPUT_MAX = 20000;

class Call {
  /** @param {string} tool */
  constructor(tool) {
    this.title = make("code", "");
    this.status = make("span", "dim", "…");
    this.output = make("pre", "");
    this.diff = make("pre", "");
    const summary = make("summary", "", make("strong", "", tool), this.title, this.status);
    this.element = make("details", "", summary, this.output, this.diff);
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

/**
 * @param {string} className
 * @param {string} text
 */
function notice(className, text) {
  return make("p", `notice ${className}`, text);
}

/** @param {{message: string, files: {path: string, action: string, reason?: string}[], notCaptured: string[]}} undo */
function undone({ message, files, notCaptured }) {
  const lines = files.map(({ path, action, reason }) => `${action} ${path}${reason ? ` (${reason})` : ""}`);
  return notice("dim", [message, ...lines, ...notCaptured].join("\n"));
}

export class Transcript {
  /** @param {HTMLElement} element */
  constructor(element) {
    this.element = element;
    this.element.replaceChildren();
    /** @type {Map<string | undefined, Call>} */
    this.calls = new Map();
    /** @type {Set<string>} what is shown, since an event may come both stored and live */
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
  messageElements(message) {
    if (message.role === "assistant") return message.parts.map((part) => this.partElement(part));
    if (message.synthetic) return [folded("Note to the model", textOf(message))];
    if (message.role === "user") {
      const images = message.parts.filter((part) => part.type === "image").map((part) =>
        Object.assign(make("img", ""), { alt: "Attached image", src: `data:${part.mime};base64,${part.data}` }));
      return [make("div", "user", textOf(message), ...images)];
    }
    const call = this.call(message.callID, message.name);
    call.output.textContent = visible(textOf(message));
    if (!call.ended) call.end(message.status ?? "");
    return call.element.isConnected ? [] : [call.element];
  }

  /**
   * @param {ZunoEvent} event
   * @returns {HTMLElement[]}
   */
  callElements({ type, data }) {
    const call = this.call(data.callID, data.tool);
    if (data.title) call.title.textContent = visible(data.title);
    if (type === "output.delta") {
      call.output.textContent = (call.output.textContent + visible(data.text)).slice(-LIVE_OUTPUT_MAX);
      call.element.open = true;
    } else if (type === "call.finished") {
      if (data.error && !call.ended) call.output.textContent = visible(data.error);
      call.end(data.status, data.exit);
      if (data.hunks) call.diff.replaceWith((call.diff = diff(data.hunks)));
      call.element.open = Boolean(data.diff || data.error || data.exit);
    }
    return call.element.isConnected ? [] : [call.element];
  }

  /**
   * @param {ZunoEvent} event
   * @returns {HTMLElement[]} those that are not in the transcript yet
   */
  elements(event) {
    const { type, time, data } = event;
    if (type.startsWith("call.") || type === "output.delta") return this.callElements(event);
    const key = `${type} ${data.id ?? data.taskID ?? data.promptID ?? data.message ?? time}`;
    if (this.shown.has(key)) return [];
    this.shown.add(key);
    if (type === "message") return this.messageElements(data);
    if (type === "warning") return [notice("warning", data.message)];
    if (type === "undo.finished") return [undone(data)];
    if (type === "background.finished") return [notice("dim", `A background command ended with status ${data.exit ?? 0}.`)];
    if (type === "turn.finished" && data.status !== "completed") return [notice(data.status, data.error?.message ?? "Interrupted.")];
    return [];
  }

  /** @param {ZunoEvent[]} events older than those shown, oldest first */
  prepend(events) {
    this.element.prepend(...new Set(events.flatMap((event) => this.elements(event))));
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
    this.element.append(notice(className, text));
  }

  /** @param {ZunoEvent} event */
  take(event) {
    const { type, data } = event;
    if (type === "text.delta") return this.showDraft(this.draftText + data.text);
    if (type === "retry" || type === "turn.finished" || data.role === "assistant") this.showDraft("");
    if (type === "retry") this.notice("dim", `Trying again: ${data.message}`);
    else if (type !== "reasoning.delta") this.element.append(...this.elements(event));
  }
}
