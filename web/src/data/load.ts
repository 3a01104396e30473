import { readColumn, type ColumnLayout } from "./columns";
import type { Diff, Model, Tables } from "./model";
import { Run } from "./run";

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

function embedded(role: string): Response[] {
  return Array.from(document.querySelectorAll(`script[data-role="${role}"]`), (script) => {
    const deflated = new Response(fromBase64(script.textContent));
    return new Response(deflated.body?.pipeThrough(new DecompressionStream("deflate")));
  });
}

function readTables(model: Model, bytes: Uint8Array): Tables {
  const mapValues = <From, To>(object: Record<string, From>, map: (value: From) => To): object =>
    Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value)]));
  return mapValues(model.layout, (table: Record<string, ColumnLayout>) =>
    mapValues(table, (column) => readColumn(bytes, column)),
  ) as Tables;
}

export async function load(): Promise<{ runs: Run[]; diff?: Diff }> {
  const [models, columns, diffs] = await Promise.all([
    Promise.all(embedded("model").map((part) => part.json() as Promise<Model>)),
    Promise.all(embedded("columns").map((part) => part.arrayBuffer())),
    Promise.all(embedded("comparison").map((part) => part.json() as Promise<Diff>)),
  ]);
  const runs = models.map(
    (model, i) => new Run(model, readTables(model, new Uint8Array(columns[i]))),
  );
  return { runs, diff: diffs.at(0) };
}
