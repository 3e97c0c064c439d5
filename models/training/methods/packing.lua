-- The options of packing and of padding-free batches. training/data/packing.lua makes the rows, and
-- training/data/joined.lua the batches.
local fail = require("fail")
local release = require("release")
local sim = require("sim")

---@type Method
local packing = {}

packing.train = {
  {
    "packing",
    "pack several examples into one sequence of --max-length or --seq tokens",
    default = false,
  },
  {
    "packing-strategy",
    "how examples are packed; multipack is axolotl's, knapsack and neat are LLaMA-Factory's, and "
      .. "the others are TRL's (default: bfd)",
    choices = { "bfd", "bfd_split", "wrapped", "multipack", "knapsack", "neat" },
  },
  { "eval-packing", "pack the examples of evaluation (default: --packing)", kind = "switch" },
  { "padding-free", "join a batch's examples into one sequence, without padding", default = false },
}
packing.trainer = packing.train

local ASSUMPTIONS = {
  multipack = "Assumes that multipack packs examples as TRL's bfd does, and passes position ids.",
  knapsack = "Assumes that LLaMA-Factory's packing makes as many sequences as TRL's bfd.",
  neat = "Assumes that neat_packing packs examples as TRL's bfd does, and passes position ids.",
}

local function settle(options)
  local usual = release.trl_packs_best_fit and "bfd" or "wrapped"
  options.packing_strategy = options.packing_strategy or usual
  if options.eval_packing == nil then
    options.eval_packing = options.packing
  end
  options.joins_examples = options.packing or options.eval_packing or options.padding_free
  if (options.packing or options.eval_packing) and options.lengths and not options.max_length then
    fail("packing needs --max-length, the length of a packed sequence")
  end
end

function packing.translate(arguments, options)
  for _, name in ipairs({ "packing", "packing_strategy", "eval_packing", "padding_free" }) do
    options[name] = arguments[name]
  end
  settle(options)
end

local function check(job)
  local options = job.options
  if job.network.task ~= "causal" or job.network.make_batch or options.dpo then
    fail("packing and padding-free batches are modelled only for a causal language model's loss")
  elseif options.generate or options.data_parallel or options.longest_first then
    fail(
      "packing and padding-free batches can't go with %s",
      options.generate and "--generate"
        or options.data_parallel and "--data-parallel"
        or "--longest-first"
    )
  elseif options.packing and not options.lengths then
    sim.note(
      "Assumes that every packed sequence is full and holds two examples; --lengths gives the "
        .. "real ones."
    )
  end
  if options.packing and ASSUMPTIONS[options.packing_strategy] then
    sim.note(ASSUMPTIONS[options.packing_strategy])
  end
end

function packing.adapt(job)
  settle(job.options)
  if job.options.joins_examples then
    check(job)
  end
end

return packing
