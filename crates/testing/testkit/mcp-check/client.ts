// The official MCP client, driven line by line: `client.js URL TOKEN`, or `client.js stdio PROGRAM ARGUMENT…`.
// It prints the tools. Then each line of input is a call, and gets a line with its result or its error.

import { createInterface } from "node:readline";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { McpError } from "@modelcontextprotocol/sdk/types.js";

function transport([target, second, ...args]: string[]): Transport {
  if (target === "stdio") {
    return new StdioClientTransport({ command: second, args, env: process.env as Record<string, string> });
  }
  const headers = { authorization: `Bearer ${second}` };
  return new StreamableHTTPClientTransport(new URL(target), { requestInit: { headers } });
}

function refusal(error: unknown): object {
  if (!(error instanceof McpError)) throw error;
  return { code: error.code, message: error.message };
}

async function main(): Promise<void> {
  const client = new Client({ name: "mcp-check", version: "1" });
  await client.connect(transport(process.argv.slice(2)));
  await client.ping();
  console.log(JSON.stringify(await client.listTools()));
  for await (const line of createInterface({ input: process.stdin })) {
    console.log(JSON.stringify(await client.callTool(JSON.parse(line)).catch(refusal)));
  }
  await client.close();
}

void main();
