// Creates a space, stores vectors with fields, and finds the nearest that pass a filter.
// It removes the space at the end.
//
//   polyseme serve --data spaces
//   npm ci
//   node items.js localhost:50051
//
// POLYSEME_API_KEY gives the admin key, if the server needs one.
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import protoLoader from "@grpc/proto-loader";

const [address = "localhost:50051"] = process.argv.slice(2);

const files = ["polyseme/v1/polyseme.proto", "polyseme/v1/spaces.proto"];
const definition = protoLoader.loadSync(files, {
  includeDirs: [fileURLToPath(new URL("../../proto", import.meta.url))],
  defaults: true,
});
const { PolysemeService, SpaceService } = grpc.loadPackageDefinition(definition).polyseme.v1;
const spaces = new SpaceService(address, grpc.credentials.createInsecure());
const entries = new PolysemeService(address, grpc.credentials.createInsecure());

const metadata = new grpc.Metadata();
if (process.env.POLYSEME_API_KEY) {
  metadata.set("authorization", `Bearer ${process.env.POLYSEME_API_KEY}`);
}

function call(client, method, request) {
  const options = { deadline: Date.now() + 60_000 };
  return promisify(client[method].bind(client))(request, metadata, options);
}

const space = "example-items";
await call(spaces, "createSpace", { name: space, dimensions: 3, metric: "dot" });
try {
  await call(entries, "upsert", {
    space,
    entries: [
      { key: "sofa", vector: [0.9, 0.1, 0], fieldsJson: JSON.stringify({ price: 499 }) },
      { key: "stool", vector: [0.7, 0.2, 0.1], fieldsJson: JSON.stringify({ price: 35 }) },
      { key: "lamp", vector: [0.1, 0.9, 0.2], fieldsJson: JSON.stringify({ price: 15 }) },
    ],
  });

  const cheap = { field: "price", operator: "OPERATOR_LT", values: [{ number: 100 }] };
  const { result } = await call(entries, "neighbors", {
    space,
    query: { vector: [1, 0, 0], k: 5, filters: { condition: cheap }, withFields: true },
  });
  for (const { word, score, fieldsJson } of result.neighbors) {
    console.log(word, score.toFixed(2), JSON.parse(fieldsJson).price);
  }
} finally {
  await call(spaces, "deleteSpace", { name: space });
  spaces.close();
  entries.close();
}
