// Usage: node driver.js CLIENT PROGRAM, where CLIENT is v1, v2-old, v2-auto or v2-modern.
// Connects that client to the program, and prints the era and the tools. Then it makes one call for
// each line of stdin, {"name", "arguments"}, and prints its result.
import process from "node:process";
import { createInterface } from "node:readline";

const negotiations = {
  "v2-old": undefined,
  "v2-auto": { mode: "auto" },
  "v2-modern": { mode: { pin: "2026-07-28" } },
};
const [kind, command] = process.argv.slice(2);
const [clientModule, stdioModule] = kind === "v1"
  ? ["sdk/client/index.js", "sdk/client/stdio.js"]
  : ["client", "client/stdio"];
const { Client } = await import(`@modelcontextprotocol/${clientModule}`);
const { StdioClientTransport } = await import(`@modelcontextprotocol/${stdioModule}`);

function print(value) {
  process.stdout.write(`${JSON.stringify(value)}\n`);
}

const client = new Client(
  { name: "interop", version: "0" },
  { versionNegotiation: negotiations[kind] },
);
client.onerror = (error) => {
  process.stderr.write(`${error.stack}\n`);
  process.exitCode = 1;
};
await client.connect(new StdioClientTransport({ command, args: ["mcp"], env: process.env }));
try {
  const { tools } = await client.listTools();
  print({ version: client.getNegotiatedProtocolVersion?.() ?? null, tools });
  for await (const line of createInterface({ input: process.stdin })) {
    print(await client.callTool(JSON.parse(line)));
  }
} finally {
  await client.close();
}
