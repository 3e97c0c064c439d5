-- The options of Liger's kernels, and of the losses that need less memory for the logits.
-- training/liger.lua and training/losses/ patch them in.
local fail = require("fail")
local host = require("host")
local release = require("release")
local sim = require("sim")
local words = require("words")

---@type Method
local fused = {}

local KERNELS = words.set("rope rms_norm glu")
local PATCHES_CLASSES = words.set("llamafactory axolotl")
local LIGER_NETWORKS =
  words.set("llama mistral mixtral qwen2 qwen3 qwen3_moe gemma2 gemma3 gemma3_text phi3")
-- Liger patches these too, each in its own way.
local UNMODELLED_LIGER_NETWORKS =
  words.set("falcon_h1 gemma glm4 hunyuan_v1_dense nemotron olmo2 olmo3")

-- The keys of liger_kernel_config, with their defaults.
local LIGER_CONFIG = {
  rope = true,
  rms_norm = true,
  swiglu = true,
  geglu = true,
  cross_entropy = false,
  fused_linear_cross_entropy = true,
  layer_norm = true, -- none of the networks that Liger patches here has one
}

local CHUNKS = "the chunked loss's number of chunks"
local LIGER_RELEASE = {
  "liger-release",
  "the version of liger-kernel (default: the one released alongside transformers)",
  choices = { "0.4", "0.7", "0.8" },
}

fused.train = {
  { "liger", "use all of Liger's kernels, including its fused loss", default = false },
  {
    "liger-kernels",
    "use only these of Liger's kernels: rope, rms_norm, glu",
    kind = "text",
    value = "NAME,...",
  },
  LIGER_RELEASE,
  {
    "loss",
    "how a causal language model computes its loss (default: plain, or liger-fused with --liger)",
    choices = { "plain", "liger", "liger-fused", "cut", "chunked", "trl" },
  },
  { "loss-chunks", CHUNKS, default = 8, most = 1024 },
}

fused.trainer = {
  { "use-liger-kernel", "use Liger's kernels, including its fused loss", default = false },
  {
    "liger-kernel-config",
    'which of the Liger kernels to use, as in {"rope": false}',
    kind = "text",
    value = "JSON",
  },
  LIGER_RELEASE,
  { "cut-cross-entropy", "use axolotl's plugin for cut cross-entropy", default = false },
  { "chunked-cross-entropy", "use axolotl's chunked loss", default = false },
  { "chunked-cross-entropy-num-chunks", CHUNKS, default = 8, most = 1024 },
}

local function liger_config(text)
  local given = host.decode(text or "{}")
  if type(given) ~= "table" or #given > 0 then
    fail('--liger_kernel_config must be JSON, as in {"rope": false}')
  end
  for _, key in ipairs(words.sorted_keys(given)) do
    if LIGER_CONFIG[key] == nil then
      local hint = words.suggest(key, words.sorted_keys(LIGER_CONFIG))
      fail("--liger_kernel_config has no key '%s'; %s", key, hint)
    elseif type(given[key]) ~= "boolean" then
      fail("--liger_kernel_config: '%s' must be true or false", key)
    end
  end
  return setmetatable(given, { __index = LIGER_CONFIG })
end

local function translate_liger(config, options)
  if config.cross_entropy and config.fused_linear_cross_entropy then
    fail("--liger_kernel_config: cross_entropy needs fused_linear_cross_entropy to be false")
  end
  local kernels = {}
  for _, key in ipairs({ "rope", "rms_norm", "swiglu", "geglu" }) do
    if config[key] then
      kernels[#kernels + 1] = key
    end
  end
  options.liger, options.liger_kernels = true, table.concat(kernels, ",")
  options.loss = config.fused_linear_cross_entropy and "liger-fused"
    or config.cross_entropy and "liger"
    or "plain"
end

-- Trainer patches the network that it is given. The other frameworks patch the classes beforehand.
function fused.translate(arguments, options)
  local is_by_trainer = not PATCHES_CLASSES[arguments.framework or "transformers"]
  local is_ignored = options.lora > 0 and not release.trainer_applies_liger_to_peft
  if arguments.use_liger_kernel and is_by_trainer and is_ignored then
    local sentence = "Trainer of transformers %s doesn't apply Liger to a model with adapters."
    sim.note(sentence:format(release.transformers))
  elseif arguments.use_liger_kernel then
    translate_liger(liger_config(arguments.liger_kernel_config), options)
  end
  options.liger_release, options.liger_patches_instance = arguments.liger_release, is_by_trainer
  for _, loss in ipairs({ "cut", "chunked" }) do
    if arguments[loss .. "_cross_entropy"] then
      if (options.loss or "plain") ~= "plain" then
        fail("--%s_cross_entropy can't go with this job's other loss, %s", loss, options.loss)
      end
      options.loss = loss
    end
  end
  options.loss_chunks = arguments.chunked_cross_entropy_num_chunks
end

-- Gemma's MLP has GeGLU, and the others' SwiGLU. "glu" stands for either.
local function kernels_of(options, model_type)
  local kernels, own_glu = {}, model_type:find("^gemma") and "geglu" or "swiglu"
  local names = options.liger_kernels or options.liger and "rope,rms_norm,glu" or ""
  for name in names:gmatch("[^,]+") do
    if not KERNELS[name] and name ~= "swiglu" and name ~= "geglu" then
      fail("--liger-kernels %s: %s", name, words.suggest(name, words.sorted_keys(KERNELS)))
    end
    kernels[name == own_glu and "glu" or name] = true
  end
  return kernels
end

---@param model_type? string
---@return boolean
function fused.has_liger(model_type)
  return LIGER_NETWORKS[model_type] ~= nil
end

local function apply_liger(job, kernels)
  release.select_liger(job.options.liger_release)
  if not job.options.liger_release then
    sim.note(("Assumes Liger %s; --liger-release sets it."):format(release.liger))
  end
  kernels.misses_head_norms = job.options.liger_patches_instance
    and job.model_type:find("^qwen3")
    and not release.liger_finds_qwen3_head_norms
  require("training.liger").patch(job.network, kernels, job.model_type)
end

function fused.adapt(job)
  local options, model_type = job.options, job.model_type or "this model"
  local loss = options.loss or options.liger and "liger-fused" or "plain"
  local kernels, is_ligers = kernels_of(options, model_type), loss:find("^liger")
  if LIGER_NETWORKS[model_type] and (next(kernels) or is_ligers) then
    apply_liger(job, kernels)
  elseif UNMODELLED_LIGER_NETWORKS[model_type] and (options.liger or next(kernels)) then
    fail("Liger's kernels for %s aren't modelled; 'oomsim record' runs the real ones", model_type)
  elseif options.liger and not LIGER_NETWORKS[model_type] then
    sim.note(("Liger has no kernels for %s, so it changes nothing."):format(model_type))
    loss = is_ligers and "plain" or loss
  elseif next(kernels) then
    fail("--liger-kernels: Liger has none for %s", model_type)
  elseif is_ligers then
    release.select_liger(options.liger_release)
  end
  if loss ~= "plain" then
    require("training.losses").patch(job, loss)
  end
end

return fused
