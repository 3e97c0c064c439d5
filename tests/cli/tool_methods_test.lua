-- The limits of what LLaMA-Factory's optimizers, axolotl's unfrozen_parameters and the further
-- relatives of Llama accept. Their requests are held against recordings by tests/conformance.
local t = require("tests.harness")

local FOLDER = "tests/fixtures/frameworks/"

local function refuses(arguments, text)
  local result = t.oomsim("run " .. arguments)
  t.equal(result.status, 2, arguments)
  t.contains((result.err:gsub("%s+", " ")), text)
end

local function notes(arguments)
  return table.concat(t.json("run " .. arguments).notes, "\n")
end

t.test("GaLore and APOLLO are refused where they aren't modelled or can't run", function()
  local galore = FOLDER .. "llamafactory+galore.yaml "
  refuses(galore .. "galore_proj_type=full", "use_galore")
  refuses(galore .. "finetuning_type=lora", "use_galore")
  refuses(galore .. "optim=adafactor", "optim: adamw_torch")
  refuses(galore .. "gradient_accumulation_steps=2", "layerwise")
  refuses(FOLDER .. "llamafactory+apollo.yaml apollo_proj=svd", "use_apollo")
  t.contains(notes(galore), "only the first computation of")
end)

t.test("unfrozen_parameters matches from a name's start, and refuses groups", function()
  local file = FOLDER .. "axolotl+unfrozen.yaml "
  t.contains(notes(file), "'self_attn' matches no parameter's name")
  refuses(file .. "--unfrozen_parameters 'model.(a|b)'", "unfrozen_parameters")
  refuses(file .. "--unfrozen_parameters mlp", "nothing to train")
  refuses(file .. "--adapter lora --lora_r 8", "unfrozen_parameters")
end)

-- The real axolotl 0.18 raises "self and mat2 must have the same dtype" on this job.
t.test("axolotl's LoRA kernels are refused after a LayerNorm, unless they are off", function()
  local job = FOLDER .. "axolotl.yaml base_model=starcoder2-3b adapter=qlora load_in_4bit=true "
  refuses(job, "lora_qkv_kernel: false")
  t.json("run " .. job .. "lora_qkv_kernel=false")
end)

t.test("what the further relatives don't model is refused by name", function()
  refuses("train --model olmo-2-7b --liger", "Liger's kernels for olmo2")
  refuses([[train --model phi-2 --config '{"qk_layernorm":true}']], "qk_layernorm")
  refuses([[train --model falcon-h1-0.5b --config '{"use_cache":true}']], "cache isn't modelled")
  refuses([[train --model falcon-h1-0.5b --config '{"mamba_n_heads":7}']], "7 heads")
end)
