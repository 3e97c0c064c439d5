-- Runs the job that the arguments of `trainer` describe.
local fail = require("fail")
local frameworks = require("training.trainer.frameworks")
local jobs = require("training.job")
local loop = require("training.trainer.loop")
local model = require("training.trainer.model")
local option_names = require("sim.option_names")
local plans = require("training.trainer.plan")
local release = require("release")
local sim = require("sim")
local steps = require("sim.steps")
local translate = require("training.trainer.translate")
local user_names = require("training.trainer.user_names")

local trainer = {}

local function note_assumptions(arguments, chosen)
  if arguments.transformers == "newest" or chosen.torch ~= "user" and arguments.torch == "2.16" then
    local sentence = "Assumes PyTorch %s and transformers %s; --torch and --transformers set them."
    sim.note(sentence:format(arguments.torch, release.transformers))
  end
  if not arguments.seq and not arguments.lengths and not arguments.shapes then
    local sentence = "Assumes that every batch is %d tokens long; --seq or --lengths sets that."
    sim.note(sentence:format(arguments.max_length or translate.DEFAULT_LENGTH))
  end
  if arguments.skipped_steps > 0 and not arguments.fp16 then
    sim.note("--skipped-steps makes no difference without fp16 mixed precision.")
  end
end

-- DDP raises "Expected to mark a variable ready only once" in the first backward pass.
local function check_checkpointing(job)
  local options, is_ddp = job.options, job.parallel == require("training.parallel.ddp")
  if is_ddp and options.checkpointing and options.reentrant and options.find_unused then
    fail(
      "the real job fails before memory matters, since DDP can't look for unused parameters under "
        .. "reentrant checkpointing. Set --ddp_find_unused_parameters to false, or "
        .. '--gradient_checkpointing_kwargs to {"use_reentrant": false}'
    )
  end
end

local function plan_of_data(arguments, job)
  local plan = plans.new(arguments, job.options, job.network)
  plan.loader = job.route(plan.loader)
  return plan
end

-- The data set is then only for evaluation, and doesn't end the job.
local function plan_of_shapes(given, job)
  job.options.shapes = given.shapes
  local list = require("data.shapes").schedule(job)
  local arguments = setmetatable({}, { __index = given })
  local options = setmetatable({}, { __index = job.options })
  if given.max_steps <= 0 then
    arguments.max_steps = given.steps or list.step_count
  end
  if given.eval_strategy == "no" and not given.do_eval and not given.eval_on_start then
    options.lengths = false
  end
  local plan = plans.new(arguments, options, job.network)
  plan.loader, plan.has_data_set = list, false
  return plan
end

-- The result gives what Trainer's defaults came to, and `fit` and `advise` build on it.
local function publish(job, plan)
  steps.resolve("dtype", job.options.dtype)
  steps.resolve("transformers", release.transformers)
  steps.resolve("steps", plan.steps)
  steps.resolve("examples", plan.has_data_set and #plan.loader.examples.sources or nil)
end

---@param arguments table the options of `trainer`
---@param chosen table<string, "scenario"|"user">
function trainer.run(arguments, chosen)
  local spelt = require("scenario").read
  if spelt then
    option_names.rename_with(user_names(spelt))
  end
  note_assumptions(arguments, chosen)
  local options = translate.all(arguments)
  local job = jobs.new(options, model.load(options))
  frameworks.finish(job)
  check_checkpointing(job)
  model.prepare(job)
  local plan = arguments.shapes and plan_of_shapes(arguments, job) or plan_of_data(arguments, job)
  publish(job, plan)
  jobs.start(job)
  loop.run(job, plan)
end

return trainer
