// Puts a protocol's own SDK between a test and a server: node sdk_client.cjs acp|mcp CAPABILITIES ARGV...
// The test speaks JSON-RPC on stdio. The SDK makes each request anew, and checks all that it gets.
const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");
const { Readable, Writable } = require("node:stream");
const { pathToFileURL } = require("node:url");

const [protocol, capabilities, command, ...args] = process.argv.slice(2);
const send = (message) => console.log(JSON.stringify(message));
const answers = new Map();

function ask(method, params, signal) {
  const id = answers.size;
  signal.addEventListener("abort", () => send({ method: "withdrawn", params: { id } }));
  send({ id, method, params });
  return new Promise((resolve, reject) => answers.set(id, { resolve, reject }));
}

async function connectAcp() {
  const acp = await import(pathToFileURL(require.resolve("@agentclientprotocol/sdk")));
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const app = acp.client({ name: "test" });
  app.onNotification("session/update", ({ params }) => send({ method: "session/update", params }));
  for (const method of ["session/request_permission", "elicitation/create"])
    app.onRequest(method, ({ params, signal }) => ask(method, params, signal));
  const { agent } = app.connect(acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout)));
  return {
    greeting: await agent.request("initialize", {
      protocolVersion: acp.PROTOCOL_VERSION,
      clientCapabilities: JSON.parse(capabilities),
    }),
    request: (method, params, signal) => agent.request(method, params, { cancellationSignal: signal }),
    notify: (method, params) => agent.notify(method, params),
    close: () => child.stdin.end(),
  };
}

async function connectMcp() {
  const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
  const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
  const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");
  const options = { capabilities: JSON.parse(capabilities) };
  const client = new Client({ name: "test", version: "1" }, options);
  if (options.capabilities.elicitation)
    client.setRequestHandler(ElicitRequestSchema, ({ method, params }, { signal }) => ask(method, params, signal));
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  const onprogress = (params) => send({ method: "progress", params });
  return {
    greeting: { serverInfo: client.getServerVersion() },
    request: (method, params, signal) =>
      method === "tools/list" ? client.listTools() : client.callTool(params, undefined, { signal, onprogress }),
    close: () => client.close(),
  };
}

(protocol === "acp" ? connectAcp : connectMcp)().then(async (sdk) => {
  const open = new Map();
  send({ method: "connected", params: sdk.greeting });
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method, params, result, error } = JSON.parse(line);
    if (!method) {
      error ? answers.get(id).reject(new Error(error.message)) : answers.get(id).resolve(result);
    } else if (method === "abort") {
      open.get(params.id).abort();
    } else if (id === undefined) {
      sdk.notify(method, params);
    } else {
      open.set(id, new AbortController());
      sdk.request(method, params, open.get(id).signal).then(
        // The SDK hands notifications over a moment after the answer that followed them.
        (result) => setImmediate(send, { id, result }),
        ({ code, message }) => setImmediate(send, { id, error: { code, message } }),
      );
    }
  }
  await sdk.close();
});
