import { readColumn, type ColumnLayout } from "./columns";
import type { Diff, Model, Tables } from "./model";
import { Run } from "./run";

function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

function inflate(line: string): Promise<Blob> {
  const { body } = new Response(fromBase64(line));
  return new Response(body?.pipeThrough(new DecompressionStream("deflate"))).blob();
}

/** Each line of a script is deflated by itself. */
function embedded<Value>(
  role: string,
  read: (bytes: Response) => Promise<Value>,
): Promise<Value[]> {
  const scripts = document.querySelectorAll(`script[data-role="${role}"]`);
  return Promise.all(
    Array.from(scripts, async (script) => {
      const lines = script.textContent.split("\n").filter(Boolean);
      return read(new Response(new Blob(await Promise.all(lines.map(inflate)))));
    }),
  );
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
    embedded("model", (part) => part.json() as Promise<Model>),
    embedded("columns", (part) => part.arrayBuffer()),
    embedded("comparison", (part) => part.json() as Promise<Diff>),
  ]);
  const runs = models.map(
    (model, i) => new Run(model, readTables(model, new Uint8Array(columns[i]))),
  );
  return { runs, diff: diffs.at(0) };
}
