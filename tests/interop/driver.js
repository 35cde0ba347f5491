// Usage: node driver.js CLIENT PROGRAM, or CLIENT URL TOKEN. CLIENT is v1, v2-old, v2-auto or
// v2-modern. Connects that client, and prints the era and the tools. Each line of stdin is then
// {"method", "params", "answer"}: a method of the client, and what its user says if asked. It prints
// {"result", "questions"} for each.
import process from "node:process";
import { createInterface } from "node:readline";
import { URL } from "node:url";

const negotiations = {
  "v2-old": undefined,
  "v2-auto": { mode: "auto" },
  "v2-modern": { mode: { pin: "2026-07-28" } },
};
const [kind, target, token] = process.argv.slice(2);
const modules = kind === "v1"
  ? ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js", "sdk/types.js"]
  : ["client", "client/stdio"];
const sdk = Object.assign(
  {},
  ...await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`))),
);

function print(value) {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}

const client = new sdk.Client(
  { name: "interop", version: "0" },
  { versionNegotiation: negotiations[kind], capabilities: { elicitation: { form: {} } } },
);
client.onerror = (error) => {
  process.stderr.write(`${error.stack}\n`);
  process.exitCode = 1;
};
let answer, questions;
client.setRequestHandler(kind === "v1" ? sdk.ElicitRequestSchema : "elicitation/create", (asked) => {
  questions.push(asked.params);
  return answer;
});
await client.connect(token
  ? new sdk.StreamableHTTPClientTransport(new URL(target), {
    requestInit: { headers: { Authorization: `Bearer ${token}` } },
  })
  : new sdk.StdioClientTransport({ command: target, args: ["mcp"], env: process.env }));
try {
  const { tools } = await client.listTools();
  print({ version: client.getNegotiatedProtocolVersion?.() ?? null, tools });
  for await (const line of createInterface({ input: process.stdin })) {
    const step = JSON.parse(line);
    [answer, questions] = [step.answer, []];
    print({ result: await client[step.method](step.params), questions });
  }
} finally {
  await client.close();
}
