// Adds up what is alive into the tree that the flame graph draws.
"use strict";

/**
 * @typedef {object} Branch
 * @property {TreeNode | null} node null in the root
 * @property {Branch | null} parent
 * @property {Branch[]} children the largest first
 * @property {number} bytes
 * @property {number} count of tensors
 * @property {number[]} byCategory
 */

/**
 * @param {TreeNode | null} node
 * @param {Branch | null} parent
 * @returns {Branch}
 */
function newBranch(node, parent) {
  const byCategory = run.categories.map(() => 0);
  /** @type {Branch} */
  const branch = { node, parent, children: [], bytes: 0, count: 0, byCategory };
  if (parent) parent.children.push(branch);
  return branch;
}

/**
 * Equal ones go by their labels, so that they don't change places from event to event.
 * @param {Branch} a
 * @param {Branch} b
 */
function largestFirst(a, b) {
  if (a.bytes !== b.bytes || !a.node || !b.node) return b.bytes - a.bytes;
  return a.node.label.localeCompare(b.node.label, "en") || a.node.category - b.node.category;
}

/**
 * @param {Holding[]} holdings
 * @param {Grouping} grouping
 * @returns {(node: TreeNode | null) => Branch} a node with nothing alive gets an empty branch
 */
function growTree(holdings, grouping) {
  /** @type {Map<TreeNode | null, Branch>} */
  const branches = new Map();
  /** @type {(node: TreeNode | null) => Branch} */
  const branchOf = (node) => {
    const branch = branches.get(node) || newBranch(node, node && branchOf(node.parent));
    branches.set(node, branch);
    return branch;
  };
  for (const { tensor, bytes, count } of holdings) {
    for (const branch of pathTo(branchOf(tensor.leaves[grouping]))) {
      branch.bytes += bytes;
      branch.count += count;
      branch.byCategory[tensor.category] += bytes;
    }
  }
  for (const { children } of branches.values()) children.sort(largestFirst);
  return branchOf;
}

/**
 * @param {Branch} branch
 * @returns {Branch[]} from the root on
 */
function pathTo(branch) {
  const path = [branch];
  for (let outer = branch.parent; outer; outer = outer.parent) path.push(outer);
  return path.reverse();
}

/** @param {Branch} branch */
function isLeaf({ node }) {
  return node !== null && node.category >= 0;
}

/**
 * Whether it is a library's inner call that divides nothing and makes no tensor itself. Stacks are
 * full of those.
 * @param {Branch} branch
 */
function isPassedOver({ node, parent, children }) {
  const isInner = node && node.isLibrary && node.parent && node.parent.isLibrary;
  const isOnlyChild = parent && parent.children.length === 1;
  return Boolean(isInner && isOnlyChild && children.length === 1 && !isLeaf(children[0]));
}

/** @param {Branch} branch */
function shownChildren(branch) {
  return branch.children.map((child) => {
    while (isPassedOver(child)) child = child.children[0];
    return child;
  });
}
