// Indexes a site with Pagefind, and searches it with the module that Pagefind
// gives browsers. The job is JSON on standard input: see answers_test.go. The
// output is, for each query, the paths of its first five hits.
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import * as pagefind from "pagefind";

function must({ errors, ...result }) {
  if (errors.length > 0) throw new Error(errors.join("\n"));
  return result;
}

const job = await json(process.stdin);
const { index } = must(
  await pagefind.createIndex({ rootSelector: job.root, excludeSelectors: job.exclude, forceLanguage: "en" }),
);
for (const path of job.pages) {
  must(await index.addHTMLFile({ url: "/" + path, content: await readFile(join(job.dir, path), "utf8") }));
}
must(await index.writeFiles({ outputPath: job.output }));
await pagefind.close();

// The module fetches its index; here that is on disk.
globalThis.fetch = async (url) => new Response(await readFile(String(url).replace(/\?.*/, "")));
const source = await readFile(join(job.output, "pagefind.js"));
const engine = await import("data:text/javascript;base64," + source.toString("base64"));
await engine.options({ basePath: job.output + "/", baseUrl: "/" });

const answers = [];
for (const query of job.queries) {
  const { results } = await engine.search(query);
  const hits = await Promise.all(results.slice(0, 5).map((result) => result.data()));
  answers.push(hits.map((hit) => hit.raw_url.slice(1)));
}
console.log(JSON.stringify(answers));
