-- The keys that `trl sft` and `trl dpo` add to TrainingArguments, from TRL 0.9 to 1.20.
local transformers = require("training.trainer.spelling.dialects.transformers")
local values = require("training.trainer.spelling.values")
local words = require("words")

local DPO_KEYS = { "beta", "max_prompt_length", "precompute_ref_log_probs", "f_divergence_type" }
local SFT_LOSSES = words.set("nll chunked_nll dft")
local LOADING_OPTIONS = {
  dtype = "dtype",
  torch_dtype = "dtype",
  attn_implementation = "attn_implementation",
  revision = "model_revision",
}
local HARMLESS_LOADING_KEYS = words.set("trust_remote_code use_cache low_cpu_mem_usage token")
-- For these keys, None differs from the default: it cuts nothing, it pads nothing, and it leaves
-- the dtype to transformers.
local MEANING_OF_NONE = { max_length = values.NULL, pad_to_multiple_of = 1, dtype = values.NULL }

local function model_init_kwargs(value)
  local options = {}
  for key, item in pairs(values.is_mapping(value) and value or { value }) do
    if LOADING_OPTIONS[key] then
      options[LOADING_OPTIONS[key]] = item
    elseif not HARMLESS_LOADING_KEYS[key] then
      return nil
    end
  end
  return options
end

local function is_dpo(job)
  local loss = job:value("loss_type")
  for _, key in ipairs(DPO_KEYS) do
    if job.settings[key] then
      return job.settings[key]
    end
  end
  return loss and not SFT_LOSSES[loss] and job.settings.loss_type
end

local function finish(job)
  local sign = job.launch.action == "dpo" and { key = "trl dpo", value = true } or is_dpo(job)
  if sign and job.launch.action ~= "sft" then
    job:assign({ dpo = true }, sign)
  end
  for key, value in pairs(MEANING_OF_NONE) do
    if job:is_null(key) and not job.assignments[key] then
      job:assign({ [key] = value }, job.settings[key])
    end
  end
end

---@type Dialect
return {
  name = "trl",
  title = "TRL",
  loader = "pyyaml",
  converts_text = true,
  parent = transformers,
  takes_option = transformers.takes_option,
  rules = {
    -- launchers.lua reads these.
    accelerate_config = true,
    env = true,
    num_machines = true,
    num_processes = true,
    model_init_kwargs = model_init_kwargs,
    pad_to_multiple_of = function(value)
      return { pad_to_multiple_of = value ~= "auto" and value or nil }
    end,
  },
  finish = finish,
  command = function(options, file, config)
    local line = { "trl", options.dpo and "dpo" or "sft", file and "--config", file }
    local more = { config and "--accelerate_config", config and config.name }
    return table.move(more, 1, #more, #line + 1, line)
  end,
  harmless = [[dataset_train_split dataset_test_split dataset_streaming datasets dataset_mixture
    dataset_mixer dataset_splits test_split_size dataset_text_field dataset_kwargs dataset_num_proc
    dataset_batch_size shuffle_dataset chat_template eos_token pad_token truncation_mode
    completion_only_loss assistant_only_loss ignore_bias_buffers chars_per_token num_of_sequences
    loss_type gradient_checkpointing_use_reentrant beta loss_weights ld_alpha f_divergence_type
    f_alpha_divergence_coef label_smoothing discopop_tau ref_model_mixup_alpha ref_model_sync_steps
    precompute_ref_batch_size max_prompt_length]],
  minor = [[chat_template_path router_aux_loss_coef use_weighting sync_ref_model]],
  major = [[activation_offloading use_liger use_liger_loss use_vllm vllm_* num_generations
    reward_funcs reward_model_name_or_path max_completion_length teacher_model_name_or_path
    desirable_weight undesirable_weight center_rewards_coefficient]],
}
