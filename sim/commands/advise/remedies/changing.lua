-- The remedies that change what the job learns: first the numbers, then the trained weights, and
-- last the data.
local methods = require("commands.advise.method_variants")
local variants = require("commands.advise.variants")

local when = variants.when

---@type Remedy[]
return {
  {
    name = "mixed_precision",
    noun = "mixed precision",
    cost = "Numerics change: matrix products run in 16 bits.",
    variants = variants.mixed_precision,
  },
  {
    name = "16bit_weights",
    noun = "16-bit weights",
    needs = "offers_bf16_autocast",
    cost = "Numerics change: a trained weight in 16 bits loses its smallest updates. Frozen "
      .. "weights are hardly affected.",
    variants = methods.half_weights,
  },
  {
    name = "8bit_optimizer",
    noun = "8-bit AdamW",
    needs = "offers_8bit_adamw",
    group = "optimizer",
    cost = "Numerics change: Adam's state is quantized. It needs bitsandbytes.",
    variants = when(function(job)
      return variants.is_adam(job.options)
    end, {
      title = "8-bit AdamW",
      options = { optimizer = "adamw-8bit" },
      arguments = { optim = "adamw_bnb_8bit" },
      trainer = 'optim="adamw_bnb_8bit"',
    }),
  },
  {
    name = "adafactor",
    noun = "Adafactor",
    group = "optimizer",
    cost = "It is a different optimizer, so the learning rate needs tuning again.",
    variants = function(job)
      local variant = { title = "Adafactor", options = { optimizer = "adafactor" } }
      variant.arguments = { optim = "adafactor" }
      if job.release.trainer_offers_optim then
        variant.trainer = 'optim="adafactor"'
      else
        variant.python = "transformers.Adafactor(model.parameters(), ...)"
      end
      return variants.is_adam(job.options) and { variant }
    end,
  },
  {
    name = "lora",
    noun = "LoRA",
    needs = "offers_peft",
    group = "adapters",
    cost = "Only small adapters are trained, at a higher learning rate. It needs peft.",
    variants = methods.lora,
  },
  {
    name = "4bit_weights",
    noun = "4-bit weights",
    needs = "offers_peft",
    group = "adapters",
    cost = "Only adapters are trained, on weights that are rounded to 4 bits, and steps get "
      .. "slower. It needs peft and bitsandbytes.",
    variants = methods.four_bits,
  },
  {
    name = "smaller_batch",
    noun = "a smaller batch",
    cost = "The effective batch shrinks.",
    variants = variants.smaller_batches,
  },
  {
    name = "length_cap",
    noun = "truncation",
    cost = "Longer examples are cut off at that length.",
    variants = variants.length_caps,
  },
}
