-- The keys of axolotl 0.18, with those that its earlier releases had.
local transformers = require("training.trainer.spelling.dialects.transformers")
local values = require("training.trainer.spelling.values")
local words = require("words")

local ATTENTION_SWITCHES =
  { "flash_attention", "sdp_attention", "eager_attention", "xformers_attention" }
local HARMLESS_PLUGINS = words.set("SwanLabPlugin LMEvalPlugin")
local LIGER_KERNELS = {
  liger_rope = { "rope" },
  liger_rms_norm = { "rms_norm" },
  liger_swiglu = { "swiglu", "geglu" },
  liger_glu_activation = { "swiglu", "geglu" },
  liger_cross_entropy = { "cross_entropy" },
  liger_fused_linear_cross_entropy = { "fused_linear_cross_entropy" },
}
local LIGER_PLUGIN = "axolotl.integrations.liger.LigerPlugin"
local CUT_PLUGIN = "axolotl.integrations.cut_cross_entropy.CutCrossEntropyPlugin"

local function when_on(options)
  return { ["true"] = options, ["false"] = {} }
end

local function liger_config(job)
  local config = values.mapping()
  for key, kernels in pairs(LIGER_KERNELS) do
    for _, kernel in ipairs(kernels) do
      config[kernel] = config[kernel] or job:is_on(key)
    end
  end
  return config
end

-- A plugin's own keys do nothing unless it is listed.
local function plugins(value, job)
  local options = {}
  for path in values.to_text(value):gmatch("[^,]+") do
    local class = path:match("[^.]*$")
    if class == "LigerPlugin" then
      options.use_liger_kernel, options.liger_kernel_config = true, liger_config(job)
    elseif class == "CutCrossEntropyPlugin" then
      options.cut_cross_entropy = job:value("cut_cross_entropy") ~= false
    elseif not HARMLESS_PLUGINS[class] then
      return nil
    end
  end
  return options
end

local function with_plugin(job, path, keys)
  local listed = job:value("plugins")
  keys.plugins = values.list()
  for other in values.to_text(listed or ""):gmatch("[^,]+") do
    if other ~= path then
      table.insert(keys.plugins, other)
    end
  end
  table.insert(keys.plugins, path)
  return keys
end

-- A string is a regular expression to peft, unless it is all-linear.
local function lora_targets(value, job)
  if job:is_on("lora_target_linear") then
    return {}
  end
  local is_pattern = type(value) == "string" and not value:match("^[%w_,-]+$")
  return not is_pattern and { lora_target_modules = value } or nil
end

-- With an adapter, the patterns meet peft's names for the parameters, which aren't modelled.
local function unfrozen_parameters(value, job)
  local is_readable = require("training.trainer.frameworks.unfrozen").is_readable
  local text = values.to_text(value)
  if not values.is_true(value) then
    return {}
  end
  return not job:is_on("adapter") and is_readable(text) and { unfrozen_parameters = text } or nil
end

local function bnb_config_kwargs(value)
  local options = {}
  for key, item in pairs(values.is_mapping(value) and value or { unknown = value }) do
    if key == "bnb_4bit_use_double_quant" then
      options.use_bnb_nested_quant = item
    elseif key:match("^bnb_4bit_") or key == "llm_int8_skip_modules" then
      options[key] = item
    elseif key ~= "llm_int8_has_fp16_weight" or item then
      return nil
    end
  end
  return options
end

local function fsdp_config(value, job)
  local config = values.mapping()
  for key, item in pairs(values.is_mapping(value) and value or {}) do
    config[key] = item
  end
  local version = job:value("fsdp_version") or config.fsdp_version or config.version
  config.version, config.fsdp_version = nil, version or 1
  config.dp_shard_size = job:value("dp_shard_size")
  return values.is_mapping(value) and { accelerate_fsdp_config = config } or nil
end

local function model_class(value)
  return type(value) == "string" and value:match("ForCausalLM$") and {} or nil
end

-- axolotl takes "auto" for bf16 on every CUDA card, unless fp16 is asked for.
local function finish_precision(job)
  local is_automatic = job:value("bf16") == "auto" or not job.settings.bf16
  local bf16 = job:is_on("bfloat16")
    or is_automatic and not job:is_on("fp16")
    or not is_automatic and job:is_on("bf16")
  local fp16 = not bf16 and job:is_on("fp16")
  local is_half = fp16 or job:is_on("float16") or job:is_on("load_in_8bit")
  local dtype = bf16 and "bfloat16" or is_half and "float16" or "float32"
  local setting = job.settings.bf16 or job.settings.fp16
  if setting then
    job:assign({ bf16 = bf16, fp16 = fp16, dtype = dtype }, setting)
  end
end

-- Without its own number of batches in a step, a file gives the examples in a step.
local function finish_accumulation(job)
  local together, each = job:number("batch_size"), job:number("micro_batch_size")
  if together and each and each > 0 and not job:is_on("gradient_accumulation_steps") then
    job:assign({ gradient_accumulation_steps = together // each }, job.settings.batch_size)
  end
end

local function finish_padding(job)
  local pads = job:value("pad_to_sequence_len")
  if pads == nil and job:is_on("sample_packing") or job:is_on("pad_to_sequence_len") then
    job:assign(
      { pad_to_max_length = true },
      job.settings.pad_to_sequence_len or job.settings.sample_packing
    )
  elseif pads ~= nil then
    job:assign({ pad_to_multiple_of = 1 }, job.settings.pad_to_sequence_len)
  end
end

-- Any evaluation also runs once before the first step.
local function finish_evaluation(job)
  local data = job:is_on("val_set_size") and job.settings.val_set_size
    or job:is_on("test_datasets") and job.settings.test_datasets
  local epochs = job:number("num_epochs") or 1
  local times = (job:number("evals_per_epoch") or 0) * epochs
  local every = times > 1 and 1 / times or job:is_on("eval_steps") and job:value("eval_steps")
  local strategy = every and "steps" or job:value("eval_strategy")
  if data and strategy then
    job:assign({ eval_strategy = strategy, eval_steps = every or nil, eval_on_start = true }, data)
  end
end

-- For packed rows, axolotl replaces SDPA with a variable-length kernel, which needs no mask.
-- It also copies the keys and the values, which flash-attn doesn't.
local function finish_attention(job)
  local asked = job:value("attn_implementation") == "sdpa" and job.settings.attn_implementation
    or job:is_on("sdp_attention") and job.settings.sdp_attention
  if asked and job:is_on("sample_packing") and job:value("sdpa_varlen") ~= false then
    job:assign({ attn_implementation = "flash_attention_2" }, asked)
    job:report("minor", asked, "simulated as flash_attention_2 when packed")
  end
end

local function finish(job)
  finish_attention(job)
  finish_precision(job)
  finish_accumulation(job)
  finish_padding(job)
  finish_evaluation(job)
  -- Each kind of weights is quantized only together with its own kind of adapter.
  for key, adapter in pairs({ load_in_4bit = "qlora", load_in_8bit = "lora" }) do
    if job:is_on(key) and job:value("adapter") == adapter then
      job:assign({ [key] = true }, job.settings[key])
    elseif job:is_on(key) then
      job:report("major", job.settings[key], ("it needs adapter: %s"):format(adapter))
    end
  end
end

local function spell_attention(value, _, job)
  local keys = { attn_implementation = value }
  for _, key in ipairs(ATTENTION_SWITCHES) do
    if job:is_on(key) then
      keys[key] = false
    end
  end
  return keys
end

local function spell_adapter(_, options, job)
  local keys = { adapter = options.load_in_4bit and "qlora" or "lora" }
  if not options.use_peft then
    return { adapter = values.NULL }
  elseif not job:value("adapter") then
    keys.lora_r, keys.lora_alpha = options.lora_r, 2 * options.lora_r
    keys.lora_target_linear = true
  end
  return keys
end

local function spell_bits(key, other)
  return function(value, options, job)
    local keys = spell_adapter(value, options, job)
    keys[key] = value
    if value and job:is_on(other) then
      keys[other] = false
    end
    return keys
  end
end

---@type Dialect
return {
  name = "axolotl",
  title = "axolotl",
  loader = "pyyaml",
  converts_text = true,
  rules = {
    accelerator_config = transformers.rules.accelerator_config,
    adapter = { lora = { use_peft = true }, qlora = { use_peft = true } },
    attn_implementation = "attn_implementation",
    base_model = "model_name_or_path",
    batch_flattening = { ["true"] = { padding_free = true }, ["false"] = {} },
    batch_size = true,
    bf16 = true,
    bfloat16 = true,
    bnb_config_kwargs = bnb_config_kwargs,
    chunked_cross_entropy = "chunked_cross_entropy",
    chunked_cross_entropy_num_chunks = "chunked_cross_entropy_num_chunks",
    cut_cross_entropy = true,
    dataloader_drop_last = "dataloader_drop_last",
    ddp_broadcast_buffers = "ddp_broadcast_buffers",
    ddp_bucket_cap_mb = "ddp_bucket_cap_mb",
    ddp_find_unused_parameters = "ddp_find_unused_parameters",
    deepspeed = "deepspeed",
    dp_shard_size = true,
    eager_attention = when_on({ attn_implementation = "eager" }),
    eval_batch_size = "per_device_eval_batch_size",
    eval_sample_packing = "eval_packing",
    eval_steps = true,
    eval_strategy = true,
    evals_per_epoch = true,
    flash_attention = when_on({ attn_implementation = "flash_attention_2" }),
    float16 = true,
    fp16 = true,
    fsdp = transformers.rules.fsdp,
    fsdp_config = fsdp_config,
    fsdp_version = true,
    gradient_accumulation_steps = "gradient_accumulation_steps",
    gradient_checkpointing = {
      ["true"] = { gradient_checkpointing = true },
      ["false"] = { gradient_checkpointing = false },
    },
    gradient_checkpointing_kwargs = "gradient_checkpointing_kwargs",
    group_by_length = "group_by_length",
    liger_cross_entropy = true,
    liger_fused_linear_cross_entropy = true,
    liger_glu_activation = true,
    liger_rms_norm = true,
    liger_rope = true,
    liger_swiglu = true,
    load_in_4bit = true,
    load_in_8bit = true,
    lora_dropout = "lora_dropout",
    lora_mlp_kernel = "lora_mlp_kernel",
    lora_modules_to_save = "lora_modules_to_save",
    lora_o_kernel = "lora_o_kernel",
    lora_qkv_kernel = "lora_qkv_kernel",
    lora_r = "lora_r",
    lora_target_linear = when_on({ lora_target_modules = "all-linear" }),
    lora_target_modules = lora_targets,
    max_grad_norm = "max_grad_norm",
    max_steps = "max_steps",
    micro_batch_size = "per_device_train_batch_size",
    model_config = "config",
    model_type = model_class,
    neftune_noise_alpha = "neftune_noise_alpha",
    num_epochs = "num_train_epochs",
    optimizer = "optim",
    overrides_of_model_config = "config",
    pad_to_multiple_of = "pad_to_multiple_of",
    pad_to_sequence_len = true,
    peft_use_dora = "use_dora",
    plugins = plugins,
    precompute_ref_log_probs = "precompute_ref_log_probs",
    revision_of_model = "model_revision",
    rl = { dpo = { dpo = true }, ipo = { dpo = true } },
    sample_packing = { ["true"] = { packing = true }, ["false"] = { packing = false } },
    sdp_attention = when_on({ attn_implementation = "sdpa" }),
    sdpa_varlen = true,
    seed = "seed",
    sequence_len = "max_length",
    test_datasets = true,
    torch_empty_cache_steps = "torch_empty_cache_steps",
    type_of_model = model_class,
    unfrozen_parameters = unfrozen_parameters,
    val_set_size = true,
    xformers_attention = when_on({ attn_implementation = "xformers" }),
  },
  finish = finish,
  spellings = {
    attn_implementation = spell_attention,
    bf16 = function(value)
      return { bf16 = value }
    end,
    cut_cross_entropy = function(value, _, job)
      return with_plugin(job, CUT_PLUGIN, { cut_cross_entropy = value })
    end,
    dtype = function(value)
      return value == "bfloat16" and { bf16 = true }
        or value == "float16" and { fp16 = true }
        or nil
    end,
    fsdp = function()
      local config = { auto_wrap_policy = "TRANSFORMER_BASED_WRAP", reshard_after_forward = true }
      return { fsdp_version = 2, fsdp_config = values.mapping(config) }
    end,
    gradient_accumulation_steps = function(value, _, job)
      return {
        gradient_accumulation_steps = value,
        batch_size = job:value("batch_size") and values.NULL,
      }
    end,
    gradient_checkpointing = function(value)
      return { gradient_checkpointing = value }
    end,
    load_in_4bit = spell_bits("load_in_4bit", "load_in_8bit"),
    load_in_8bit = spell_bits("load_in_8bit", "load_in_4bit"),
    lora_target_modules = function(value)
      return value == "all-linear" and { lora_target_linear = true } or nil
    end,
    packing = function(value)
      return { sample_packing = value }
    end,
    use_liger_kernel = function(value, _, job)
      local keys = { liger_rope = value, liger_rms_norm = value, liger_glu_activation = value }
      keys.liger_fused_linear_cross_entropy = value
      return with_plugin(job, LIGER_PLUGIN, keys)
    end,
    use_peft = spell_adapter,
  },
  command = function(_, file)
    return { "axolotl", "train", file }
  end,
  harmless = [[strict output_dir hub_model_id hub_strategy hub_revision save_safetensors
    base_model_ignore_patterns tokenizer_* trust_remote_code experimental_skip_move_to_device
    low_cpu_mem_usage is_llama_derived_model is_mistral_derived_model is_qwen_derived_model
    is_falcon_derived_model datasets dataset_* shuffle_merged_datasets
    shuffle_before_merging_datasets skip_prepare_dataset num_dataset_shards_to_save
    push_dataset_to_hub hf_use_auth_token streaming streaming_multipack_buffer_size
    pretrain_multipack_buffer_size dataloader_pin_memory dataloader_num_workers
    dataloader_prefetch_factor remove_unused_columns train_on_inputs chat_template chat_template_*
    eot_tokens default_system_message special_tokens added_tokens_overrides excess_length_strategy
    min_sample_len max_prompt_len sample_packing_group_size sample_packing_bin_size
    sample_packing_mp_start_method sample_packing_eff_est total_num_tokens local_rank ddp
    ddp_timeout tf32 learning_rate embedding_lr embedding_lr_scale weight_decay lr_* cosine_*
    adam_* warmup_steps warmup_ratio jagged_restart_* dion_* qgalore_* torchdistx_path
    optim_target_modules lora_alpha lora_alpha_pattern lora_fan_in_fan_out peft_use_rslora
    loraplus_lr_ratio loraplus_lr_embedding merge_method relora_* lisa_step_interval
    lisa_layers_attribute eaft_alpha eaft_k rl_beta dpo_beta dpo_label_smoothing dpo_loss_type
    dpo_loss_weights save_steps saves_per_epoch save_strategy save_total_limit save_first_step
    save_only_model logging_steps early_stopping_patience metric_for_best_model greater_is_better
    loss_watchdog_threshold loss_watchdog_patience profiler_* include_tokens_per_second
    include_tkps debug use_tensorboard use_wandb wandb_* use_mlflow mlflow_*
    hf_mlflow_log_artifacts use_comet comet_* use_trackio trackio_* use_swanlab swanlab_*
    use_otel_metrics otel_* gradio_* use_ray ray_* resources_per_worker generation_*
    num_generation_samples eval_table_size eval_max_new_tokens eval_causal_lm_metrics
    evaluation_strategy fsdp_final_state_dict_type dp_replicate_size torch_compile_*
    flex_attn_compile_kwargs tiled_mlp_* mean_resizing_embeddings liger_layer_norm
    liger_rms_norm_gated lora_embedding_kernel fp8_enable_fsdp_float8_all_gather
    gptq_disable_exllama model_quantization_config_kwargs lm_eval_*]],
  minor = [[resume_from_checkpoint auto_resume_from_checkpoints load_best_model_at_end
    auto_find_batch_size tokens resize_token_embeddings_to_32x shrink_embeddings
    fix_untrained_tokens reinit_weights lora_model_dir lora_on_cpu peft_init_lora_weights
    peft_ensure_weight_tying peft_trainable_token_indices qlora_sharded_model_loading relora
    optim_args gc_steps gc_collect_steps curriculum_sampling sample_packing_sequentially
    multipack_real_batches pretraining_dataset pretrain_multipack_attn=true
    pretraining_sample_concatenation do_causal_lm_eval do_bench_eval bench_* generate_samples
    embeddings_skip_upcast fp32_norms fp32_norm_classes dpo_use_weighting float32 peft
    fused_attn_kernel flash_attn_fuse_mlp]],
  major = [[base_model_config cls_model_config overrides_of_model_kwargs model_kwargs
    processor_type processor_kwargs freeze_mm_modules image_* role_boundaries use_kernels
    model_quantization_config use_onebitllms gptq qat quantization fp8 lora_target_parameters
    lora_rank_pattern peft_layers_to_transform peft_layers_pattern peft_layer_replication
    peft_autocast_adapter_dtype=true merge_lora lisa_n_layers trainer_cls
    reward_model process_reward_model num_labels center_rewards_coefficient trl vllm ebft
    orpo_alpha simpo_gamma cpo_alpha kto_* dpo_use_liger_kernel dpo_padding_free
    selective_checkpointing activation_offloading layer_offloading eval_sequence_len use_pose
    pose_* flex_attention sage_attention s2_attention flash_optimum flash_attn_* gemma4_*
    large_head_attention scaling_softmax scaling_softmax_* experts_implementation
    quantize_moe_experts use_scattermoe use_sonicmoe llama4_linearized_experts use_eaft tiled_mlp
    liger_use_token_scaling deepcompile torch_compile tensor_parallel_size=1
    context_parallel_size=1 sequence_parallel_degree=1 expert_parallel_size=1 heads_k_stride
    ring_attn_func device device_map=auto max_memory gpu_memory_limit world_size
    max_packed_sequence_len rope_scaling]],
}
