// Times a receipt or a token on Node. Reads a job as JSON, and prints CPU seconds per call.

import { createHash, webcrypto } from "node:crypto";
import canonicalize from "canonicalize";

const job = JSON.parse(process.argv[1]);

// Only the digest and the signature: none of the checks of scope, time or key policy that ours makes.
async function receipt() {
  const key = await webcrypto.subtle.importKey("jwk", job.jwk, "Ed25519", false, ["verify"]);
  return async () => {
    const { sha256, signature, ...body } = JSON.parse(job.receipt);
    const digest = createHash("sha256").update(canonicalize(body)).digest("hex");
    const message = Buffer.from(`crawlcheck-data-v1\n${digest}`);
    return digest === sha256 && webcrypto.subtle.verify("Ed25519", key, Buffer.from(signature.sig, "base64url"), message);
  };
}

async function token() {
  const jose = await import(job.library);
  const key = await jose.importJWK(job.jwk, "EdDSA");
  const options = { algorithms: ["EdDSA"], typ: "schcp-offer+jwt", currentDate: new Date(0) };
  return async () => (await jose.jwtVerify(job.token, key, options)).payload.kind === "booking";
}

const call = await (job.receipt ? receipt() : token());

async function secondsPerCall() {
  const start = process.cpuUsage();
  for (let calls = 20; ; calls += 20) {
    for (let batch = 0; batch < 20; batch++) if (!(await call())) throw new Error("a sound input was refused");
    const { user, system } = process.cpuUsage(start);
    if ((user + system) / 1e6 >= job.seconds) return (user + system) / 1e6 / calls;
  }
}

// The first runs give the compiler its time.
for (let run = 0; run < 3; run++) await secondsPerCall();
console.log(await secondsPerCall());
