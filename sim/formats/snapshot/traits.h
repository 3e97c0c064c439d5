/* What kind of code a frame is in, told from its file and its function. */
#ifndef FORMATS_SNAPSHOT_TRAITS_H
#define FORMATS_SNAPSHOT_TRAITS_H

#include <stdint.h>

enum {
  /* Python */
  TRAIT_USER = 1 << 0,
  TRAIT_LIBRARY = 1 << 1, /* installed or generated, but not PyTorch */
  TRAIT_TORCH = 1 << 2,
  /* C++ */
  TRAIT_OPERATOR = 1 << 3,
  TRAIT_NODE = 1 << 4, /* of autograd */
  /* What is going on */
  TRAIT_FORWARD = 1 << 5,
  TRAIT_BACKWARD = 1 << 6,
  TRAIT_OPTIMIZER = 1 << 7,
  TRAIT_MOVES_MODULE = 1 << 8,
  TRAIT_WORKSPACE = 1 << 9,
  TRAIT_BUCKETS = 1 << 10,
  /* Written by oomsim */
  TRAIT_OWN_OP = 1 << 11,
  TRAIT_OWN_MODULE = 1 << 12,
  TRAIT_OWN_CATEGORY = 1 << 13,
};

#define OPERATOR_PREFIX "at::_ops::"
#define NODE_PREFIX "torch::autograd::generated::"

uint16_t frame_traits(const char *file, const char *name, int64_t line);

#endif
