-- The optimizers that LLaMA-Factory builds in place of Trainer's.
local fail = require("fail")
local graph = require("torch.graph")
local layers = require("training.layers")
local sim = require("sim")
local state = require("sim.state")

-- The trained parameters for which `is_chosen` is true, and the rest.
local function split(parameters, is_chosen)
  local chosen, others = {}, {}
  for _, parameter in ipairs(parameters) do
    if parameter.grad_fn then
      table.insert(is_chosen(parameter) and chosen or others, parameter)
    end
  end
  return chosen, others
end

local BUILDERS = {}

function BUILDERS.muon(job)
  return require("torch.optim.muon")({
    split(job.parameters, function(parameter)
      local name = parameter.name
      return parameter:dim() == 2 and not name:find("embed") and not name:find("lm_head")
    end),
  })
end

function BUILDERS.adam_mini(job)
  local config = job.network.config
  if not (config.hidden_size and config.num_attention_heads) then
    fail("use_adam_mini needs a config with hidden_size and num_attention_heads")
  end
  local head_numel = config.hidden_size * config.hidden_size // config.num_attention_heads
  return require("torch.optim.adam_mini")(job.parameters, { head_numel = head_numel })
end

local function step_in_backward(job, optimizer)
  if job.options.accumulate > 1 or job.options.world > 1 then
    fail("a layerwise optimizer needs one GPU, and gradient_accumulation_steps of 1")
  end
  local function step(parameter)
    if parameter.grad then
      graph.with_enabled(false, optimizer.update_one, optimizer, parameter)
      optimizer:finish()
      state.set(parameter, "grad", nil)
    end
  end
  for _, parameter in ipairs(optimizer.parameters) do
    parameter.grad_fn.hooks = parameter.grad_fn.hooks or {}
    table.insert(parameter.grad_fn.hooks, step)
  end
end

local function low_rank_groups(job)
  local is_projected = {}
  for _, entry in ipairs(job.network:named_modules()) do
    if layers.is_linear(entry.module) and not layers.is_head(entry.name) then
      is_projected[entry.module.weight] = true
    end
  end
  local projected, others = split(job.parameters, function(parameter)
    return is_projected[parameter]
  end)
  local vectors, matrices = split(others, function(parameter)
    return parameter:dim() < 2
  end)
  return { vectors, matrices, projected }
end

local function build_low_rank(job, class, title)
  local options = job.options
  if options.lora > 0 or options.optimizer ~= "adamw" and options.optimizer ~= "adamw-fused" then
    fail("%s is modelled only without adapters, and with optim: adamw_torch", title)
  elseif options.optimizer ~= "adamw" then
    sim.note(("Assumes optim: adamw_torch, as LLaMA-Factory has no fused %s."):format(title))
  end
  local sentence = "Simulates only the first computation of %s's projections. Each later one may "
    .. "briefly take as much memory, on top of all the optimizer's state."
  sim.note(sentence:format(title))
  local optimizer = class(low_rank_groups(job), { rank = options.projection_rank })
  if options.steps_in_backward then
    step_in_backward(job, optimizer)
  end
  return optimizer
end

function BUILDERS.galore(job)
  return build_low_rank(job, require("torch.optim.low_rank").GaLore, "GaLore")
end

function BUILDERS.apollo(job)
  return build_low_rank(job, require("torch.optim.low_rank").Apollo, "APOLLO")
end

---@param job TrainingJob
---@return Optimizer
return function(job)
  local options = job.options
  if job.fsdp or options.deepspeed or options.zero then
    fail("use_%s isn't modelled with FSDP or DeepSpeed", options.custom_optimizer)
  end
  return BUILDERS[options.custom_optimizer](job)
end
