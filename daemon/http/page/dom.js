// Building elements. A string only ever becomes a text node.

const STEERING = /[\0-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;
const UNSEEN = /[\u200b\u2060-\u2064\u{e0000}-\u{e007f}]/gu;

/** @param {string} character */
function spelled(character) {
  return character.replace(/./gs, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * Spells out the characters that would hide or reorder what is shown.
 * @param {string} text
 */
export function visible(text) {
  return text.replace(STEERING, spelled).replace(UNSEEN, spelled);
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.map((child) => (typeof child === "string" ? visible(child) : child)));
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/** @param {string} text shown above everything; "" hides it */
export function complain(text) {
  byId("problem").textContent = visible(text);
  byId("problem").hidden = !text;
}

/**
 * A handler that shows its failure.
 * @param {() => Promise<unknown>} action
 * @returns {(event?: Event) => void}
 */
export function attempt(action) {
  return (event) => {
    event?.preventDefault();
    complain("");
    action().catch((error) => complain(error.message));
  };
}

/**
 * Text with every second piece wrapped.
 * @param {string[]} pieces
 * @param {(piece: string) => Node} wrap
 */
export function alternate(pieces, wrap) {
  return pieces.map((piece, index) => (index % 2 ? wrap(piece) : piece));
}

/** @param {import("./api.js").Hunk[]} hunks */
export function diff(hunks) {
  const pre = make("pre", "diff");
  const add = (/** @type {string} */ kind, /** @type {string} */ text) => pre.append(make("span", kind, text));
  let named = "";
  for (const { oldPath, newPath, oldStart, oldLines, newStart, newLines, lines, remark } of hunks) {
    const name = oldPath === newPath ? newPath : `${oldPath ?? "(new)"} → ${newPath ?? "(deleted)"}`;
    if (name && name !== named) add("file", (named = name));
    if (remark) add("hunk", remark);
    if (lines) add("hunk", `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`);
    for (const line of lines ?? []) {
      add({ "+": "added", "-": "removed" }[line[0]] ?? "", line.replace(/\n$/, ""));
      if (!line.endsWith("\n")) add("hunk", "\\ No newline at end of file");
    }
  }
  return pre;
}

/** @param {string} text */
function paragraph(text) {
  const heading = /^#{1,6} (.*)$/.exec(text);
  if (heading) return make("p", "", make("strong", "", heading[1]));
  const spans = text.split(/(`[^`\n]+`|\*\*[^*\n]+\*\*)/);
  return make("p", "", ...alternate(spans, (span) =>
    span[0] === "`" ? make("code", "", span.slice(1, -1)) : make("strong", "", span.slice(2, -2))));
}

/**
 * Markdown's code, headings and bold. Links and images stay text, so nothing is ever fetched.
 * @param {string} text
 */
export function prose(text) {
  const blocks = text.split(/^ *```.*\n?/m).flatMap(/** @returns {HTMLElement[]} */ (piece, index) =>
    index % 2
      ? [make("pre", "", piece.trimEnd())]
      : piece.split(/\n{2,}/).map((lines) => lines.trim()).filter(Boolean).map(paragraph));
  return make("div", "prose", ...blocks);
}
