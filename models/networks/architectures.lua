-- The architectures that are modelled. Each model_type has a file of its name in this folder, and
-- here the classes that the file can build, the default first. `since` is the first release of
-- transformers on which it is modelled.
--
-- To add one:
-- 1. Write MODEL_TYPE.lua as the newest modelled transformers has it. mlp.lua is the shortest, and
--    parts/ has what networks share. A relative of Llama subclasses entries of `llama.classes`, and
--    passes them to `llama.build`, as qwen3.lua does. The file returns:
--      build         a function of the config, which has the class's name as `architecture` and the
--                    kind of attention as `attention`
--      attentions    the kinds that it has, the default first
--      defaults      every key of the config that it reads, with its default; false for None
--      aliases       optionally, other names of those keys
--      lora_targets  optionally, what peft adapts by default
-- 2. Handle what Trainer's batches add: `attention_mask.is_all_ones` for a mask without padding,
--    `position_ids` for packed rows, and `num_items_in_batch` if the class sets
--    `accepts_loss_kwargs`.
-- 3. Pass its classes to `legacy.override`, for older releases. For any other difference, name a
--    behaviour in models/runtime/release/. Some fixture must fail when that is flipped.
-- 4. List its classes here, and its presets in presets/, where families.lua lists the files.
-- 5. Add it to tests/reference/training/networks/, and a recording of one or two layers to
--    tests/fixtures/fixtures.jobs.
local function decoder(model_type, prefix, since)
  local row = { model_type, since = since }
  for i, head in ipairs({ "CausalLM", "SequenceClassification", "TokenClassification" }) do
    row[i + 1] = prefix .. "For" .. head
  end
  return row
end

local function encoder(model_type, prefix, since)
  local row = decoder(model_type, prefix, since)
  row[2] = prefix .. "ForMaskedLM"
  return row
end

local llama = decoder("llama", "Llama")
llama[#llama + 1] = "LLaMAForCausalLM"

return {
  { "gpt2", "GPT2LMHeadModel", "GPT2ForSequenceClassification", "GPT2ForTokenClassification" },
  { "bert", "BertForSequenceClassification", "BertForMaskedLM", "BertForTokenClassification" },
  encoder("roberta", "Roberta"),
  encoder("xlm-roberta", "XLMRoberta"),
  encoder("distilbert", "DistilBert", "4.57"),
  { "t5", "T5ForConditionalGeneration", "T5WithLMHeadModel" },
  { "bart", "BartForConditionalGeneration" },
  { "pegasus", "PegasusForConditionalGeneration" },
  llama,
  decoder("mistral", "Mistral"),
  decoder("mixtral", "Mixtral", "4.57"),
  decoder("qwen2", "Qwen2"),
  decoder("qwen3", "Qwen3", "4.57"),
  decoder("qwen3_moe", "Qwen3Moe", "4.57"),
  decoder("gemma2", "Gemma2", "4.57"),
  { "gemma3_text", "Gemma3ForCausalLM", "Gemma3TextForSequenceClassification", since = "4.57" },
  { "gemma3", "Gemma3ForConditionalGeneration", since = "4.57" },
  decoder("phi3", "Phi3", "4.57"),
  decoder("phi", "Phi", "4.57"),
  decoder("gemma", "Gemma", "4.57"),
  decoder("qwen2_moe", "Qwen2Moe", "5.27"),
  decoder("starcoder2", "Starcoder2", "4.57"),
  decoder("seed_oss", "SeedOss", "4.57"),
  decoder("glm4", "Glm4", "4.57"),
  decoder("arcee", "Arcee", "4.57"),
  decoder("stablelm", "StableLm", "5.27"),
  decoder("nemotron", "Nemotron", "5.27"),
  { "olmo2", "Olmo2ForCausalLM", since = "4.57" },
  { "olmo3", "Olmo3ForCausalLM", since = "4.57" },
  { "cohere2", "Cohere2ForCausalLM", since = "4.57" },
  { "apertus", "ApertusForCausalLM", since = "4.57" },
  { "hunyuan_v1_dense", "HunYuanDenseV1ForCausalLM", since = "4.57" },
  { "falcon_h1", "FalconH1ForCausalLM", since = "5.27" },
  { "lfm2", "Lfm2ForCausalLM", since = "5.27" },
  { "mistral3", "Mistral3ForConditionalGeneration", since = "5.27" },
  decoder("gpt_neox", "GPTNeoX", "4.57"),
  { "opt", "OPTForCausalLM", "OPTForSequenceClassification", since = "4.57" },
  { "rag", "RagSequenceForGeneration" },
  { "mlp", "MLP" },
}
