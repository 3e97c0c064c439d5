-- A network in a plain PyTorch training loop. trainer.lua is Hugging Face's Trainer.
--   oomsim run train --model gpt2 --batch 8 --seq 1024 --gpu rtx3090

---@type Scenario
return {
  about = "It trains a model in a plain PyTorch loop.",
  options = require("training.options"),
  ranks = function(options)
    return options.world
  end,
  run = function(options, chosen)
    require("training").run(options, nil, chosen)
  end,
}
