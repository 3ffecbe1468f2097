// A session's audit trail.
import { api } from "./api.js";
import { attempt, make } from "./dom.js";

/**
 * @typedef {{tool: string, title: string, agent: string, origin: string, time: number,
 *   status: string, exit?: number, error?: string, authority?: Record<string, string>,
 *   decision: {action: string, reason?: string,
 *     approvals?: {reply: string, source: string, client?: string}[]}}} Entry
 */

/** @param {Entry} entry */
function row({ tool, title, agent, origin, time, status, exit, error, authority, decision }) {
  const lines = [
    title,
    `Asked for by ${origin}, as agent ${agent}`,
    `Decision: ${decision.action}. ${decision.reason ?? ""}`,
    ...(decision.approvals ?? []).map((a) => `Answered “${a.reply}” by ${a.client ?? a.source}`),
    authority && `Requested: ${authority.requestedMode}, network ${authority.requestedNetwork}`,
    authority && `Effective: ${authority.effectiveMode}, network ${authority.effectiveNetwork} (${authority.resolutionKind})`,
    error,
  ];
  const summary = make("summary", "",
    make("small", "", new Date(time).toLocaleTimeString()),
    make("strong", "", tool),
    make("code", "", title),
    make("span", exit ? "failed" : status, exit ? `exit ${exit}` : status));
  return make("details", "", summary, make("pre", "", lines.filter(Boolean).join("\n")));
}

/**
 * The newest calls, and a button that fetches more.
 * @param {string} session
 * @param {?string} [cursor]
 * @returns {Promise<HTMLElement[]>}
 */
export async function auditRows(session, cursor) {
  const { data, next } = await api(`session/${session}/audit?order=desc${cursor ? `&cursor=${cursor}` : ""}`);
  const more = make("button", "", "Earlier calls");
  more.onclick = attempt(async () => more.replaceWith(...(await auditRows(session, next))));
  return data.length ? [...data.map(row), ...(next ? [more] : [])] : [make("p", "dim", "No calls yet.")];
}
