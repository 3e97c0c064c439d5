-- The options on examples and batches that `train`, `trainer` and learned scenarios have in common.
local LONGEST = require("training.batches").LONGEST

return {
  lengths = {
    "lengths",
    "each example's length, in place of --seq: a file, uniform:A,B, normal:MEAN,SD or "
      .. "lognormal:MEDIAN,SIGMA",
    kind = "text",
    value = "SOURCE",
  },
  lengths_column = {
    "lengths-column",
    "the column of the --lengths file that has the input lengths",
    kind = "text",
    value = "NAME",
  },
  target_column = {
    "target-column",
    "the column of the --lengths file that has the target lengths",
    kind = "text",
    value = "NAME",
  },
  examples = {
    "examples",
    "the number of examples, when --lengths is a distribution",
    kind = "integer",
  },
  sampler = {
    "sampler",
    "the order of examples",
    choices = { "random", "sortish", "group-by-length", "sequential" },
    default = "random",
  },
  longest_first = { "longest-first", "start with the longest batch", default = false },
  max_length = {
    "max-length",
    "truncate examples to this many tokens",
    kind = "integer",
    most = LONGEST,
  },
  max_target_length = {
    "max-target-length",
    "truncate targets to this length",
    kind = "integer",
    most = LONGEST,
  },
  padding = {
    "padding",
    "pad each batch to its longest example, or to --max-length",
    choices = { "longest", "max" },
    default = "longest",
  },
  pad_to = {
    "pad-to",
    "pad each batch's length to a multiple of this",
    default = 1,
    most = LONGEST,
  },
  shapes = {
    "shapes",
    "each batch's size and length, as in 8x512,3x700; ';' ends a step, and '/' separates the "
      .. "ranks' batches",
    kind = "text",
    value = "LIST",
  },
}
