#include "allocator/pool.h"

/* A fixed scramble of the id balances the tree. It has no effect on the order. */
static uint32_t priority(BlockId id) {
  uint32_t mixed = id * 0x9e3779b1U;
  return (mixed ^ (mixed >> 15)) * 0x85ebca6bU;
}

static BlockId *link_to(Block *blocks, BlockId *root, BlockId id) {
  Block *parent = &blocks[blocks[id].parent];
  return !blocks[id].parent ? root : parent->left == id ? &parent->left : &parent->right;
}

static void rotate_up(Block *blocks, BlockId *root, BlockId id) {
  Block *block = &blocks[id];
  BlockId parent_id = block->parent;
  Block *parent = &blocks[parent_id];
  bool is_left = parent->left == id;
  BlockId *inner = is_left ? &block->right : &block->left;
  *link_to(blocks, root, parent_id) = id;
  *(is_left ? &parent->left : &parent->right) = *inner;
  blocks[*inner].parent = parent_id;
  *inner = parent_id;
  block->parent = parent->parent;
  parent->parent = id;
}

void bin_insert(Block *blocks, BlockId *root, BlockId id) {
  Block *block = &blocks[id];
  BlockId *link = root, parent = 0;
  while (*link) {
    parent = *link;
    link = comes_before(block, &blocks[parent]) ? &blocks[parent].left : &blocks[parent].right;
  }
  *link = id;
  block->parent = parent;
  while (block->parent && priority(id) > priority(block->parent)) rotate_up(blocks, root, id);
}

void bin_remove(Block *blocks, BlockId *root, BlockId id) {
  const Block *block = &blocks[id];
  while (block->left && block->right)
    rotate_up(blocks, root,
              priority(block->left) > priority(block->right) ? block->left : block->right);
  BlockId child = block->left | block->right;
  *link_to(blocks, root, id) = child;
  blocks[child].parent = block->parent;
}

BlockId pool_search_bin(const Pool *pool, const Block *blocks, int64_t size) {
  unsigned bin = bin_of(size);
  BlockId best = 0;
  for (BlockId id = pool->bins[bin].root; id;) {
    bool fits = blocks[id].size >= size;
    best = fits ? id : best;
    id = fits ? blocks[id].left : blocks[id].right;
  }
  return best ? best : pool_first_from(pool, blocks, bin + 1);
}

BlockId pool_next(const Allocator *allocator, BlockId id) {
  const Block *blocks = allocator->blocks.items, *start = &blocks[id];
  if (start->right) return tree_first(blocks, start->right);
  for (; blocks[id].parent; id = blocks[id].parent)
    if (blocks[blocks[id].parent].left == id) return blocks[id].parent;
  return pool_first_from(&allocator->pools.items[start->pool], blocks, start->bin + 1U);
}

BlockId pool_largest(const Allocator *allocator, uint16_t number) {
  const Pool *pool = &allocator->pools.items[number];
  if (!pool->used_words) return 0;
  int word = 63 - __builtin_clzll(pool->used_words);
  BlockId id = pool->bins[word * 64 + 63 - __builtin_clzll(pool->used_bins[word])].root;
  while (block_at(allocator, id)->right) id = block_at(allocator, id)->right;
  return id;
}
