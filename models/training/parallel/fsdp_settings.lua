-- What accelerate's FSDP plugin ends up with. `accelerate launch` passes its config in the
-- environment, and TrainingArguments then overrides a part of that.
local fail = require("fail")
local keys = require("training.parallel.fsdp_keys")
local release = require("release")
local sim = require("sim")
local words = require("words")

---@class FsdpSettings named as in an accelerate config, with values in lower case
---@field version "1"|"2"
---@field sharding_strategy string of FSDP 1
---@field reshard_after_forward boolean of FSDP 2
---@field dp_shard_size? integer of FSDP 2
---@field offload_params? boolean
---@field auto_wrap_policy string
---@field transformer_layer_cls_to_wrap? string[]
---@field min_num_params integer
---@field backward_prefetch? string
---@field forward_prefetch? boolean
---@field use_orig_params? boolean
---@field sync_module_states? boolean
---@field cpu_ram_efficient_loading? boolean
---@field activation_checkpointing? boolean

local settings = {}

local OF_THE_PLUGIN = {
  version = "1",
  sharding_strategy = "full_shard",
  reshard_after_forward = true,
  auto_wrap_policy = "no_wrap",
  min_num_params = 0,
}
local OF_THE_LAUNCHER = {
  min_num_params = 100000000,
  use_orig_params = true,
  sync_module_states = true,
  cpu_ram_efficient_loading = true,
}
-- With --fsdp these replace the launcher's values, even if --fsdp_config doesn't have them.
local OF_TRAINING_ARGUMENTS = {
  backward_prefetch = "no_prefetch",
  forward_prefetch = false,
  use_orig_params = true,
  sync_module_states = true,
  cpu_ram_efficient_loading = false,
}
local ALWAYS_READ = words.set([[backward_prefetch forward_prefetch use_orig_params min_num_params
  sync_module_states cpu_ram_efficient_loading activation_checkpointing limit_all_gathers
  transformer_layer_cls_to_wrap]])
local READ_BY_TRANSFORMERS_5 =
  words.set("version cpu_offload auto_wrap_policy reshard_after_forward")
local WORDS = { "auto_wrap", "offload", "true", table.unpack(words.sorted_keys(keys.STRATEGIES)) }

local function update(target, ...)
  for _, layer in ipairs({ ... }) do
    for name, value in pairs(layer) do
      target[name] = value
    end
  end
  return target
end

local function read_words(text)
  local given, known = {}, words.set(table.concat(WORDS, " "))
  for word in text:lower():gmatch("[^,%s]+") do
    if not known[word] then
      fail("--fsdp: unknown word '%s'; %s", word, words.suggest(word, WORDS))
    elseif keys.STRATEGIES[word] and given.strategy then
      fail("--fsdp %s names two sharding strategies", text)
    end
    given[keys.STRATEGIES[word] and "strategy" or word] = word
  end
  return given
end

local function read_by_transformers(config)
  local read, is_5 = {}, release.trainer_prefers_fsdp_2
  for _, name in ipairs(words.sorted_keys(config)) do
    if ALWAYS_READ[name] or is_5 and READ_BY_TRANSFORMERS_5[name] then
      read[name] = config[name]
    else
      local sentence = "transformers %s doesn't read '%s' in --fsdp_config, so it has no effect."
      sim.note(sentence:format(release.transformers, name))
    end
  end
  return read
end

local function apply_words(found, given)
  found.sharding_strategy = given.strategy or found.sharding_strategy
  found.offload_params = given.offload ~= nil or found.offload_params
end

local function as_transformers_4(found, given, config)
  if given["true"] then
    fail('before transformers 5, --fsdp needs a strategy such as "full_shard auto_wrap"')
  end
  apply_words(update(found, OF_TRAINING_ARGUMENTS, config), given)
  if given.auto_wrap then
    local has_size = (config.min_num_params or 0) > 0
    found.auto_wrap_policy = has_size and "size_based_wrap" or "transformer_based_wrap"
  end
end

local function as_transformers_5(found, given, config)
  local own = { version = "2", auto_wrap_policy = "transformer_based_wrap" }
  own.reshard_after_forward = given.strategy ~= "shard_grad_op"
  own.offload_params = config.cpu_offload or given.offload and config.cpu_offload == nil or nil
  update(found, OF_TRAINING_ARGUMENTS, own, config)
  if found.version == "1" then
    found.reshard_after_forward = config.reshard_after_forward or given.strategy or true
  elseif given.strategy and given.strategy ~= "full_shard" and own.reshard_after_forward then
    fail('--fsdp %s is only in FSDP 1; put "version": 1 in --fsdp_config', given.strategy)
  end
end

local function checked(found)
  local reshards = found.reshard_after_forward
  if found.version == "2" and type(reshards) == "string" then
    fail("FSDP 2 takes true or false for reshard_after_forward, not %s", reshards:upper())
  elseif found.version == "1" and reshards ~= true and reshards ~= found.sharding_strategy then
    local sentence = "accelerate ignores %s for FSDP 1, and takes the fsdp_sharding_strategy "
      .. "of its own config, which is %s."
    local asked = reshards and reshards:upper() or "reshard_after_forward"
    sim.note(sentence:format(asked, found.sharding_strategy:upper()))
  end
  if found.version == "1" and found.dp_shard_size then
    fail("dp_shard_size needs FSDP 2; in FSDP 1, HYBRID_SHARD shards within a node")
  end
  found.sync_module_states = found.sync_module_states or found.cpu_ram_efficient_loading
  return found
end

local function of_launcher(source, flag, defaults)
  local config = keys.read(source, flag)
  if config.cpu_offload ~= nil then
    fail("%s: 'cpu_offload' is a key of TrainingArguments; accelerate has offload_params", flag)
  end
  return update({}, OF_THE_PLUGIN, source and defaults or {}, config)
end

---@param source string the fsdp_config of an accelerate config, as JSON or a file of it
---@return FsdpSettings
function settings.of_train(source)
  return checked(of_launcher(source, "--fsdp-config", OF_THE_LAUNCHER))
end

--- axolotl hands its own keys to accelerate, whose launcher then adds nothing.
---@param arguments table the options of `trainer`
---@return FsdpSettings
function settings.of_trainer(arguments)
  local is_axolotl, given = arguments.framework == "axolotl", read_words(arguments.fsdp or "")
  local defaults = is_axolotl and {} or OF_THE_LAUNCHER
  local found = of_launcher(arguments.accelerate_fsdp_config, "accelerate's fsdp_config", defaults)
  if is_axolotl then
    apply_words(found, given)
    local lacks_policy = given.auto_wrap and found.auto_wrap_policy == "no_wrap"
    found.auto_wrap_policy = lacks_policy and "transformer_based_wrap" or found.auto_wrap_policy
    sim.note("Assumes that axolotl sets FSDP up as accelerate does.")
  elseif next(given) then
    local config = read_by_transformers(keys.read(arguments.fsdp_config, "--fsdp_config"))
    local override = release.trainer_prefers_fsdp_2 and as_transformers_5 or as_transformers_4
    override(found, given, config)
  end
  return checked(found)
end

return settings
