-- Runs the job that the options of `train` describe.
local fail = require("fail")
local jobs = require("training.job")
local loop = require("training.loop")
local sim = require("sim")

local training = {}

local function check_options(options)
  if options.generate and options.eval_steps == 0 then
    fail("--generate runs in evaluation, so it needs --eval-steps")
  elseif options.beams > 1 and not options.generate then
    fail("--beams needs --generate, the number of new tokens")
  elseif options.eval_every and options.eval_steps == 0 then
    sim.note("--eval-every makes no difference without --eval-steps.")
  end
  local scales_loss = options.precision == "fp16" or options.precision:find("^apex")
  if options.skipped_steps > 0 and not scales_loss then
    sim.note("Only fp16 overflows, but --skipped-steps skips the optimizer in this precision too.")
  end
end

-- A scenario's own network may wrap the one that these options describe.
local function note_unused_model(options)
  for _, option in ipairs(require("training.options")) do
    local name = option[1]
    local is_set = (name == "model" or name == "config") and options[name] ~= option.default
    if is_set and not require("networks").has_built then
      sim.note(("This scenario builds a network of its own, so --%s isn't used."):format(name))
    end
  end
end

--- Trains a network as `train` does.
---@param given table the options of `train`
---@param network? Module on the host; by default the one that --model names
---@param chosen? table<string, any> the options that aren't at their default
function training.run(given, network, chosen)
  local options = require("options").for_the_library(given)
  options.has_lora_targets = not chosen or chosen.lora_targets ~= nil
  options.runs_all_shapes = chosen and not chosen.steps
  check_options(options)
  local model_type
  if network then
    note_unused_model(options)
  else
    network, model_type = require("networks").build(options)
  end
  local job = jobs.new(options, network, model_type)
  jobs.start(job)
  loop.run(job)
end

return training
