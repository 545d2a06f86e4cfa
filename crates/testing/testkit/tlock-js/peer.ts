// drand's own tlock-js, with no network: `node peer.js DIR ROUND SIGNATURE`.
// For each DIR/<name>.plain it opens <name>.ours to <name>.opened, and seals <name>.theirs.
// Its last line is the time that each took, as JSON.

import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Buffer, type ChainClient, defaultChainInfo, timelockDecrypt, timelockEncrypt } from "tlock-js";

/** Quicknet, as far as one known beacon goes. tlock-js still verifies it. */
function offline(round: number, signature: string): ChainClient {
  const randomness = createHash("sha256").update(signature, "hex").digest("hex");
  const beacon = async () => ({ round, signature, randomness });
  return {
    options: { disableBeaconVerification: false, noCache: true },
    chain: () => ({ baseUrl: "", info: async () => defaultChainInfo }),
    get: beacon,
    latest: beacon,
  };
}

async function main(dir: string, round: number, signature: string): Promise<void> {
  const client = offline(round, signature);
  const spent = { sealMs: 0, openMs: 0 };
  for (const name of readdirSync(dir).filter((file) => file.endsWith(".plain"))) {
    const path = (extension: string): string => join(dir, name.replace(/plain$/, extension));
    const plain = Buffer.from(readFileSync(path("plain")));
    const ours = readFileSync(path("ours"), "latin1");
    const started = performance.now();
    const theirs = await timelockEncrypt(round, plain, client);
    const sealed = performance.now();
    const opened = await timelockDecrypt(ours, client);
    spent.sealMs += sealed - started;
    spent.openMs += performance.now() - sealed;
    writeFileSync(path("theirs"), theirs);
    writeFileSync(path("opened"), opened);
  }
  console.log(JSON.stringify(spent));
}

const [dir, round, signature] = process.argv.slice(2);
void main(dir, Number(round), signature);
