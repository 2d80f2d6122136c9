// Prints a word's neighbors in a context, using nothing of Polyseme but its .proto file.
//
//   npm ci
//   node neighbors.js localhost:50051 apple "Apple released new software for its phones"
//
// POLYSEME_API_KEY gives the key, if the server needs one.
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const [address, word, context] = process.argv.slice(2);
if (!word) {
  console.error("usage: node neighbors.js ADDRESS WORD [CONTEXT]");
  process.exit(2);
}

const definition = protoLoader.loadSync("polyseme/v1/polyseme.proto", {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  defaults: true, // Otherwise a rank of 0 or an empty list would be undefined.
});
const { PolysemeService } = grpc.loadPackageDefinition(definition).polyseme.v1;
const client = new PolysemeService(address, grpc.credentials.createInsecure());

const metadata = new grpc.Metadata();
if (process.env.POLYSEME_API_KEY) {
  metadata.set("authorization", `Bearer ${process.env.POLYSEME_API_KEY}`);
}

const query = { positive: [{ word }], k: 5, context: context ? { text: context } : null };
try {
  const neighbors = promisify(client.neighbors.bind(client));
  const { result } = await neighbors({ query }, metadata, { deadline: Date.now() + 30_000 });
  for (const neighbor of result.neighbors) {
    console.log(`${neighbor.word}\t${neighbor.score.toFixed(6)}`);
  }
} catch (error) {
  console.error(`${grpc.status[error.code]}: ${error.details}`);
  for (const spelling of error.metadata.get("polyseme-suggestion-bin")) {
    console.error(`suggestion: ${spelling}`);
  }
  process.exitCode = 1;
} finally {
  client.close();
}
