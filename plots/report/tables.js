// Reads what clips refer to by number; see sim/render/html/tables.h.
"use strict";

/**
 * @typedef {"line" | "module" | "category"} Grouping
 *
 * @typedef {object} TreeNode a call, a module or a category; or, in a leaf, a kind of tensor
 * @property {TreeNode | null} parent
 * @property {string} label
 * @property {boolean} isLibrary a call in installed code
 * @property {number} category of a leaf; else -1
 * @property {string} name of a leaf, as in "the logits' fp32 copy"; or ""
 *
 * @typedef {{op: string, module: string, source: string, name: string, category: number,
 *   leaves: Record<Grouping, TreeNode>}} Tensor a kind of tensor
 */

/**
 * @param {any} raw
 * @returns {TreeNode[]}
 */
function readNodes({ nodes: flat, names }) {
  /** @type {TreeNode[]} */
  const nodes = [];
  for (const [parent, label, library, category, name] of rowsOf(flat, 5)) {
    const words = { label: names[label], name: names[name] };
    nodes.push({ parent: nodes[parent] || null, isLibrary: library > 0, category, ...words });
  }
  return nodes;
}

/**
 * @param {any} raw
 * @returns {Tensor[]}
 */
function readTensors(raw) {
  const nodes = readNodes(raw);
  return rowsOf(raw.tensors, 8).map((row) => {
    const [op, module, source, name] = row.slice(0, 4).map((number) => raw.names[number]);
    const leaves = { line: nodes[row[5]], module: nodes[row[6]], category: nodes[row[7]] };
    return { op, module, source, name, category: row[4], leaves };
  });
}

/** @returns {{tensors: Tensor[], decisions: number[][][]}} */
function readTables() {
  const raw = readJson("tables");
  const decisions = raw.decisions.map((/** @type {number[]} */ list) => rowsOf(list, 3));
  return { tensors: readTensors(raw), decisions };
}

const tables = readTables();
