// Compiles a Solidity project with a pinned solc package and writes one artifact for each contract.
//
//   node .tools/solc.mjs SOLC_FOLDER PROJECT.json OUT_FOLDER
//
// PROJECT.json holds solc's "settings", the "sources" to compile (files or folders, relative to "root"),
// and "imports": the folder for each import prefix. Source names are relative, so the bytecode
// does not depend on where the repository is.
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";

/** @typedef {{root: string, sources: string[], imports?: Record<string, string>, settings: object}} Project */

const [solcFolder, projectFile, outFolder] = process.argv.slice(2);
/** @type {Project} */
const project = JSON.parse(fs.readFileSync(projectFile, "utf8"));

/**
 * @param {string} folder
 * @returns {string[]} the Solidity files under folder, relative to it
 */
const solidityIn = (folder) => fs.readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".sol"));

/** @type {Record<string, {content: string}>} */
const sources = {};
for (const [prefix, folder] of Object.entries({ "": project.root, ...project.imports })) {
  for (const name of solidityIn(folder)) {
    sources[prefix + name] = { content: fs.readFileSync(path.join(folder, name), "utf8") };
  }
}

/** @type {Record<string, {content: string}>} */
const reached = {};
/** @param {string} name a source to compile, along with all that it imports */
function reach(name) {
  if (reached[name]) return;
  reached[name] = sources[name];
  for (const [, target] of sources[name].content.matchAll(/^import[^"]*"([^"]+)"/gm)) {
    reach(target.startsWith(".") ? path.posix.join(path.posix.dirname(name), target) : target);
  }
}
const wanted = Object.keys(sources).filter((name) => project.sources.some((source) => name.startsWith(source))).sort();
wanted.forEach(reach);

// soljson.js alone has no dependencies; the package's own wrapper has seven.
const soljson = createRequire(import.meta.url)(path.resolve(solcFolder, "soljson.js"));
const compile = soljson.cwrap("solidity_compile", "string", ["string", "number", "number"]);
const outputSelection = Object.fromEntries(wanted.map((name) => [name, { "*": ["abi", "evm.bytecode.object"] }]));
const output = JSON.parse(compile(JSON.stringify({ language: "Solidity", sources: reached, settings: { ...project.settings, outputSelection } }), 0, 0));

const NO_LICENCE_LINE = "1878";
const complaints = (output.errors ?? []).filter((complaint) => complaint.errorCode !== NO_LICENCE_LINE);
complaints.forEach((complaint) => console.error(complaint.formattedMessage));
if (complaints.some((complaint) => complaint.severity === "error")) process.exit(1);

fs.rmSync(outFolder, { recursive: true, force: true });
fs.mkdirSync(outFolder, { recursive: true });
for (const [name, { abi, evm }] of Object.values(output.contracts).flatMap(Object.entries)) {
  // Interfaces and abstract contracts have no code, and a library of internal functions has nothing to call.
  if (evm.bytecode.object === "" || abi.length === 0) continue;
  // "wx" refuses a second contract of the same name.
  fs.writeFileSync(path.join(outFolder, `${name}.json`), JSON.stringify({ abi, bytecode: `0x${evm.bytecode.object}` }) + "\n", { flag: "wx" });
}
