-- Hugging Face's Trainer, with the names and the defaults of TrainingArguments.
--   oomsim run trainer --model_name_or_path Qwen/Qwen2.5-0.5B --bf16 --seq 2048 --gpu rtx4090

---@type Scenario
return {
  about = "It trains a model as Hugging Face's Trainer does.",
  options = require("training.trainer.arguments").all,
  defaults = { seed = 42, torch = "2.16", transformers = "newest" },
  reader = require("training.trainer.spelling"),
  ranks = function(arguments)
    return arguments.world
  end,
  run = function(arguments, chosen)
    require("training.trainer").run(arguments, chosen)
  end,
}
