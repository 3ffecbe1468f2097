// The list of sessions, the open one, and the prompt box.
import { api, follow } from "./api.js";
import { Asks } from "./asks.js";
import { auditRows } from "./audit.js";
import { attempt, byId, complain, make, visible } from "./dom.js";
import { Transcript } from "./transcript.js";

/** @typedef {import("./api.js").Session} Session */

const REFRESHING = /^(session|turn)\./;

/** @type {?{id: string, transcript: Transcript, asks: Asks, earlier?: ?string}} */
let open = null;
let unfollow = () => {};
let listed = 50;
let refreshDue = 0;

/**
 * @param {string} route
 * @param {object} body
 */
const post = (route, body) => api(`session/${open?.id}/${route}`, body);

/** @param {Session} session */
function link(session) {
  const place = session.location.directory.split("/").pop();
  const when = new Date(session.time.updated).toLocaleString([], { dateStyle: "short", timeStyle: "short" });
  const kind = session.kind === "task" ? "subagent · " : "";
  const anchor = make("a", "",
    make("span", session.status, session.title ?? "New session"),
    make("small", "", `${kind}${place} · ${when}`));
  return Object.assign(anchor, { href: `#${session.id}`, ariaCurrent: session.id === open?.id ? "page" : null });
}

/** @param {Session} session */
function describe({ title, location, agent, model, context, cost, status }) {
  const facts = [location.directory, agent, model, context && `${context.toLocaleString()} tokens`, cost && `$${cost.toFixed(3)}`];
  byId("title").textContent = visible(title ?? "New session");
  byId("facts").textContent = visible(facts.filter(Boolean).join(" · "));
  byId("send").textContent = status === "busy" ? "Queue" : "Send";
  byId("steer").hidden = byId("interrupt").hidden = status !== "busy";
}

/** @param {Record<string, string>} [sandbox] */
function showSandbox(sandbox) {
  const native = Boolean(sandbox?.resolutionKind) && sandbox?.resolutionKind !== "confined";
  byId("sandbox").className = native ? "native" : "";
  byId("sandbox").textContent = native ? "NO SANDBOX" : sandbox?.effectiveMode ? `· ${sandbox.effectiveMode}` : "";
}

async function refresh() {
  const view = open;
  const { data, next } = await api(`session?limit=${listed}`);
  const focused = [...byId("sessions").children].findIndex((each) => each === document.activeElement);
  const links = data.map(link);
  byId("sessions").replaceChildren(...links);
  links[focused]?.focus();
  byId("more-sessions").hidden = !next || listed >= 1000;
  if (!view) return;
  const session = (await api(`session/${view.id}`)).data;
  if (view === open) describe(session);
}

/** @param {boolean} shown */
async function showAudit(shown) {
  if (shown && open) byId("audit").replaceChildren(...(await auditRows(open.id)));
  byId("toggle-audit").ariaPressed = String(shown);
  byId("audit").hidden = !shown;
  byId("transcript").hidden = shown;
  byId("earlier").hidden = shown || !open?.earlier;
  byId("scroller").scrollTop = shown ? 0 : byId("scroller").scrollHeight;
}

async function showEarlier() {
  const view = open;
  if (!view) return;
  const { data, next } = await api(`session/${view.id}/transcript?order=desc${view.earlier ? `&cursor=${view.earlier}` : ""}`);
  if (view !== open) return;
  view.transcript.prepend(data.reverse());
  view.earlier = next;
  byId("earlier").hidden = !next;
}

/** @param {import("./api.js").ZunoEvent} event */
function take(event) {
  if (REFRESHING.test(event.type)) {
    refreshDue ||= setTimeout(() => {
      refreshDue = 0;
      refresh().catch((error) => complain(error.message));
    }, 100);
  }
  if (!open || event.sessionID !== open.id) return;
  const scroller = byId("scroller");
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  if (event.type === "session.deleted") location.hash = "";
  if (event.type === "turn.started") showSandbox(event.data.sandbox);
  open.transcript.take(event);
  open.asks.take(event);
  if (event.type.endsWith(".asked") || (atEnd && byId("audit").hidden)) scroller.scrollTop = scroller.scrollHeight;
}

// What is read after the session's cursor may come again as an event, and is shown once.
async function route() {
  unfollow();
  const id = /^#(ses_\w+)$/.exec(location.hash)?.[1];
  const parts = { transcript: new Transcript(byId("transcript")), asks: new Asks(byId("asks"), post) };
  const view = (open = id ? { id, ...parts } : null);
  document.body.classList.toggle("open", Boolean(view));
  byId("title").textContent = view ? "" : "Choose a session, or start one";
  byId("facts").textContent = "";
  showSandbox();
  const listing = refresh();
  const cursor = view && (await api(`session/${id}`)).data.eventCursor;
  if (view) {
    const reads = ["permission", "question", "audit?order=desc&limit=1"].map((list) => api(`session/${id}/${list}`));
    const [permissions, questions, audit] = await Promise.all([...reads, showEarlier()]);
    if (view !== open) return;
    for (const ask of permissions?.data) view.asks.add("permission", ask);
    for (const ask of questions?.data) view.asks.add("question", ask);
    showSandbox(audit?.data[0]?.authority);
  }
  unfollow = follow(cursor, take, (connected) => complain(connected ? "" : "Connection lost. Reconnecting…"));
  await showAudit(false);
  await listing;
}

/** @param {string} delivery */
async function send(delivery) {
  const box = byId("prompt");
  const text = box.value;
  if (!text.trim()) return;
  const waits = !byId("steer").hidden;
  box.value = "";
  await post("prompt", { prompt: { text }, delivery }).catch((error) => {
    box.value = text + box.value;
    throw error;
  });
  if (waits) open?.transcript.notice("dim", `${delivery === "steer" ? "Steering" : "Queued"}: ${text}`);
  await showAudit(false);
}

window.onhashchange = attempt(route);
byId("problem").onclick = () => complain("");
byId("earlier").onclick = attempt(showEarlier);
byId("toggle-audit").onclick = attempt(() => showAudit(byId("audit").hidden));
byId("interrupt").onclick = attempt(() => post("interrupt", {}));
byId("steer").onclick = attempt(() => send("steer"));
byId("compose").onsubmit = attempt(() => send("queue"));
byId("prompt").onkeydown = (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) attempt(() => send("queue"))(event);
};
byId("more-sessions").onclick = attempt(() => {
  listed *= 2;
  return refresh();
});
byId("create").onsubmit = attempt(async () => {
  location.hash = (await api("session", { location: { directory: byId("directory").value } })).data.id;
  document.body.classList.add("open");
  byId("prompt").focus();
});

attempt(async () => {
  /** @type {string[]} */
  const roots = (await api("roots")).data;
  byId("roots").append(...roots.map((root) => new Option(root)));
  byId("directory").value = roots[0] ?? "";
  await route();
})();
