// Talking to the daemon, and the shapes of what it says (see /openapi.json).

/**
 * @typedef {{id: string, title: ?string, location: {directory: string}, agent: string,
 *   model: ?string, kind: string, status: string, cost: number, context: number,
 *   time: {updated: number, archived: ?number}, eventCursor?: string}} Session
 * @typedef {{type: string, text?: string, id?: string, name?: string, mime?: string,
 *   data?: string, input?: Record<string, unknown>}} Part
 * @typedef {{id: string, role: string, parts: Part[], synthetic?: boolean, callID?: string,
 *   name?: string, status?: string}} Message
 * @typedef {{question: string, options: string[], multiple: boolean}} Question
 * @typedef {{oldPath?: string, newPath?: string, oldStart?: number, oldLines?: number,
 *   newStart?: number, newLines?: number, lines?: string[], remark?: string}} Hunk
 * @typedef {{kind: string, label: string, text: string, pieces?: string[], hunks?: Hunk[]}} Field
 * @typedef {{id: string, abandoned?: boolean, always: string[], tool: string, question: string,
 *   fields: Field[], questions?: Question[]}} Ask
 * @typedef {{type: string, sessionID: ?string, time: number, data: any}} ZunoEvent
 */

// Without the user and password that the address bar may hold, which fetch refuses.
const BASE = `${location.origin}${location.pathname}api/`;

/**
 * GET, or POST if there is a body. Rejects with the daemon's own message.
 * @param {string} route
 * @param {object} [body]
 * @returns {Promise<{data: any, next?: ?string}>}
 */
export async function api(route, body) {
  const headers = { "Content-Type": "application/json" };
  const reply = await fetch(BASE + route, body && { method: "POST", headers, body: JSON.stringify(body) });
  const answer = await reply.json().catch(() => ({}));
  if (!reply.ok) throw new Error(answer.error?.message ?? `The server answered ${reply.status}.`);
  return answer;
}

/**
 * Follows every session's events, and resumes where it left off after any break.
 * @param {string | undefined} after
 * @param {(event: ZunoEvent) => void} onEvent
 * @param {(connected: boolean) => void} onState
 * @returns {() => void} stops following
 */
export function follow(after, onEvent, onState) {
  /** @type {EventSource} */
  let source;
  let retry = 0;
  const connect = () => {
    source = new EventSource(`${BASE}event${after ? `?after=${after}` : ""}`);
    source.onopen = () => onState(true);
    source.onmessage = (message) => {
      after = message.lastEventId || after;
      onEvent(JSON.parse(message.data));
    };
    source.onerror = () => {
      source.close();
      onState(false);
      retry = setTimeout(connect, 1000);
    };
  };
  connect();
  return () => {
    clearTimeout(retry);
    source.close();
  };
}
