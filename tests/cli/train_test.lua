-- The train scenario: models from configs, data, and features that have no recording.
local t = require("tests.harness")

local TINY = [[run train --config '{"n_layer":1,"n_embd":64,"n_head":2,"vocab_size":1000}' ]]

local function peak(flags)
  return t.json("run train --steps 2 " .. flags).ranks[1].peak
end

t.test("the delayed OOM of make demo is the recorded one", function()
  local lengths = t.read("Makefile"):match("DEMO_LENGTHS = (%S+)")
  local oom = t.json(
    ("run train --model gpt2 --batch 8 --seq %s --mask --attention eager "):format(lengths)
      .. "--precision fp16 --world 2 --gpu rtx3090 --outside 2500MiB --steps 40"
  ).oom
  -- From the reference's trace gpt2-delayed-oom.
  t.equal(oom.step, 26)
  t.contains(
    oom.message,
    "Tried to allocate 1.52 GiB. GPU 0 has a total capacity of 23.69 GiB of which 1.44 GiB is "
      .. "free. Of the allocated memory 18.15 GiB is allocated by PyTorch, and 1.66 GiB is reserved"
  )
  t.equal(oom.cause, "fragmentation")
  t.equal(oom.batch, "8 x 1012")
end)

t.test("a config.json reads the same however it was saved", function()
  local wanted = peak([[--config '{"n_layer":2}']]).allocated
  for _, text in ipairs({
    '{"model_type":"gpt2","n_layer":2}',
    '\xEF\xBB\xBF{\r\n  "model_type": "gpt2",\r\n  "n_layer": 2\r\n}\r\n',
    '{"architectures":["GPT2LMHeadModel"],"num_hidden_layers":2.0,"use_cache":true}',
    '{"model_type":"gpt2","n_layer":2,"n_inner":null,"n_head":null,"new":{"limit":[Infinity]}}',
  }) do
    t.equal(peak("--model " .. t.quote(t.write("config.json", text))).allocated, wanted, text)
  end
  t.equal(peak("--model " .. t.quote(t.path(""))).allocated, wanted, "the folder")
  t.equal(peak([[--model openai-community/gpt2 --config '{"n_layer":2}']]).allocated, wanted)
end)

for text, wanted in pairs({
  ['{"model_type":"gpt2",\n"n_layer":}'] = "line 2",
  ['{"model_type":"gpt2","n_layer":"two"}'] = "'n_layer' must be a whole number",
  ['{"model_type":"gpt2","n_layer":-1}'] = "'n_layer'",
  ['{"model_type":"gpt2","attn_pdrop":2}'] = "'attn_pdrop'",
  ['{"model_type":"gpt2","add_cross_attention":true}'] = "'add_cross_attention'",
  ['{"model_type":"gpt2","n_inner":0.5}'] = "'n_inner'",
  ['{"model_type":"llama","tie_word_embeddings":0}'] = "'tie_word_embeddings'",
  ['{"model_type":"mamba"}'] = "'mamba' isn't modelled. The modelled ones are: gpt2",
  ['{"model_type":"gpt2","architectures":["GPT2ForQuestionAnswering"]}'] = "GPT2ForQuestion",
  ['{"n_layer":2}'] = "'model_type'",
  ["[1]"] = "JSON object",
}) do
  t.test("refuses the config " .. text:gsub("\n", " "), function()
    t.refused(
      t.oomsim({ "run", "train", "--model", t.write("config.json", text) }),
      "config.json",
      wanted
    )
  end)
end

t.test("bad options are named", function()
  t.refused(t.oomsim("run train --model gtp2"), "did you mean 'gpt2'")
  t.refused(t.oomsim([[run train --config '{"n_embd":770}']]), "770", "12")
  t.refused(t.oomsim("run train --seq 512,x"), "--seq", "'x'")
  t.refused(t.oomsim("run train --seq 2048"), "2048", "1024")
  t.refused(t.oomsim("run train --batch 99999999999999999999"), "--batch")
  t.refused(t.oomsim("run train --lengths unifrom:1,9"), "did you mean 'uniform'")
  t.refused(t.oomsim("run train --freeze ."), "frozen")
  t.refused(t.oomsim("run train --torch 1.10 --attention sdpa"), "has no sdpa attention")
end)

-- The tokens of each batch on rank 0, from the size of its first input.
local function tokens(flags)
  local found, first = {}, nil
  for line in t.trace(TINY .. flags):gmatch("[^\n]+") do
    first = first or line:match('"size":(%d+),"stream":0,"label":"input"')
    if line:find('"name":"batch %d+ backward"') then
      found[#found + 1], first = tonumber(first) // 8, nil
    end
  end
  return table.concat(found, " ")
end

t.test("batches are cut and padded", function()
  local file = "--batch 2 --sampler sequential --lengths "
    .. t.quote(t.write("lengths.txt", "10\n30\n20\n21\n50\n"))
  t.equal(tokens(file .. " --steps 4"), "60 42 50 60") -- the epoch ends with a batch of one
  t.equal(tokens(file .. " --pad-to 8"), "64 48 56")
  t.equal(tokens(file .. " --max-length 25"), "50 42 25")
  t.equal(tokens(file .. " --max-length 40 --padding max"), "80 80 40")
  t.equal(tokens(file .. " --world 2 --steps 2"), "40 50") -- rank 0 has 10, 20 and 50
  t.equal(tokens("--batch 1 --seq 5,9,7 --longest-first"), "9 5 7")
end)

t.test(
  "every sampler gives each example once, and the sorting ones start with the longest",
  function()
    local lengths = {}
    for i = 1, 24 do
      lengths[i] = i
    end
    local file = " --batch 1 --steps 24 --lengths "
      .. t.quote(t.write("n.txt", table.concat(lengths, "\n")))
    for _, sampler in ipairs({ "random", "sortish", "group-by-length" }) do
      local order, seen = tokens("--sampler " .. sampler .. file), {}
      for length in order:gmatch("%d+") do
        seen[#seen + 1] = tonumber(length)
      end
      t.equal(seen[1] == 24 or sampler == "random", true, sampler)
      table.sort(seen)
      t.equal(table.concat(seen, " "), table.concat(lengths, " "), sampler)
      t.equal(order ~= tokens("--seed 1 --sampler " .. sampler .. file), true, "another seed")
    end
  end
)

-- GPT-2 has 124,439,808 parameters, of which 39,383,808 are embeddings.
local PARAMETERS, EMBEDDINGS = 124439808, 39383808

t.test("8-bit Adam takes 2 bytes a parameter, and 8 for the embeddings", function()
  local state = peak("--optimizer adamw-8bit").categories.optimizer_state
  t.near(state, 2 * (PARAMETERS - EMBEDDINGS) + 8 * EMBEDDINGS, 0.03)
end)

t.test("apex O2 has fp16 weights, and fp32 masters beside Adam's state", function()
  local categories = peak("--precision apex-o2").categories
  t.near(categories.parameters, 2 * PARAMETERS, 0.05)
  t.near(categories.optimizer_state, 12 * PARAMETERS, 0.02)
end)

t.test("apex O1 keeps its casts until backward ends", function()
  local flags = "--seq 1024 --batch 8 --precision "
  t.equal(peak(flags .. "apex-o1").phase, "backward")
  t.near(peak(flags .. "apex-o1").categories.autocast_cache, 2 * PARAMETERS, 0.03)
end)

t.test("DataParallel has the optimizer and all logits on GPU 0", function()
  local ranks = t.json("run train --steps 2 --world 4 --data-parallel").ranks
  t.equal(ranks[1].peak.largest[1].op, "gather")
  t.near(ranks[1].peak.largest[1].bytes, 4 * 4 * 512 * 50257 * 4, 0.01)
  t.equal(ranks[2].peak.categories.optimizer_state, 0)
  t.near(ranks[2].peak.categories.parameters, 4 * PARAMETERS, 0.03)
end)

t.test("DataParallel smooths the gathered logits of evaluation on GPU 0", function()
  local flags = "--steps 1 --batch 1 --seq 64 --world 2 --data-parallel --eval-steps 1 "
  local ranks = t.json(TINY .. flags .. "--eval-batch 512 --label-smoothing 0.1").ranks
  local gathered = 2 * 512 * 64 * 1000 * 4
  t.equal(ranks[1].peak_allocated > 3 * gathered, true, "the logits, shifted, and log_softmax")
  t.equal(ranks[2].peak_allocated < gathered, true, "GPU 1 has its own half only")
end)

t.test("DataParallel pads sources and targets each to the longest of all GPUs", function()
  local rows = "source,target\n500,10\n20,4000\n"
  local oom = t.json(
    [[run train --model t5-small --config '{"num_layers":1}' --batch 1 --steps 1 --world 2 ]]
      .. "--data-parallel --optimizer sgd --sampler sequential --capacity 400MiB "
      .. "--lengths-column source --target-column target --lengths "
      .. t.quote(t.write("pairs.csv", rows))
  ).oom
  t.equal(oom.batch, "1 x 500 to 4000")
end)

t.test("8-bit Adam can be sharded", function()
  local flags = "--steps 1 --seq 8 --world 2 --optimizer adamw-8bit "
  local whole = t.json(TINY .. flags).ranks[1].allocated
  for _, shard in ipairs({ "optimizer", "gradients" }) do
    t.equal(t.json(TINY .. flags .. "--shard " .. shard).ranks[1].allocated < whole, true, shard)
  end
end)

t.test("an option that makes no difference is pointed out", function()
  local function notes(flags)
    return table.concat(t.json(TINY .. "--steps 1 --seq 8 " .. flags).notes, " ")
  end
  t.contains(notes("--freeze wte,wep"), "'wep' matches no parameter's name")
  t.contains(notes("--eval-every 1"), "without --eval-steps")
end)

t.test("allocator settings that move no block are taken, and change nothing", function()
  local job = "run train --model mlp --alloc-conf max_split_size_mb:64"
  local others = ",pinned_use_cuda_host_register:True,pinned_num_register_threads:8,"
    .. "release_lock_on_cudamalloc:True,graph_capture_record_stream_reuse:False"
  t.equal(t.oomsim(job .. others).out, t.oomsim(job).out)
  t.contains(t.oomsim(job .. others).out, "Fits")
end)

t.test("a suggestion is a spelling of the same thing, never another thing", function()
  for _, other in ipairs({
    "--gpu a30",
    "--gpu l20",
    "--gpu rtx4060ti",
    "--model Qwen/Qwen3.5-4B",
    "--model gemma-2-7b",
    "--model llama-3-7b",
    "--lisa",
    "--galore",
  }) do
    local ran = t.oomsim("run train " .. other)
    t.refused(ran, other:match("%S+$"))
    assert(not ran.err:find("did you mean"), ran.err)
  end
  t.refused(t.oomsim("run train --model llama3-8b"), "did you mean 'llama-3-8b'")
end)

local function parameter_bytes(model, config, flags)
  local job = ("run train --batch 1 --seq 8 --steps 1 --model %s --config '%s' %s"):format(
    model,
    config,
    flags or "--gpu h200"
  )
  return t.json(job).ranks[1].peak.categories.parameters
end

t.test("a tuned model, or one without its owner's name, is its base model", function()
  for name, preset in pairs({
    ["llama-3.1-8b"] = "llama-3-8b",
    ["meta-llama/Meta-Llama-3.1-8B-Instruct"] = "llama-3-8b",
    ["meta-llama/Llama-3.1-70B-Instruct"] = "llama-3-70b",
    ["meta-llama/Llama-2-7b-chat-hf"] = "llama-2-7b",
    ["Llama-2-13b-chat-hf"] = "llama-2-13b",
    ["Qwen/Qwen2-7B-Instruct"] = "qwen2.5-7b",
  }) do
    local one_layer = '{"num_hidden_layers":1}'
    t.equal(parameter_bytes(name, one_layer), parameter_bytes(preset, one_layer), name)
  end
  t.refused(t.oomsim("run train --model someone/Llama-2-7b-hf"), "isn't a built-in model")
end)

-- The targets are those of TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING in peft.
t.test("LoRA goes on peft's default targets for the network", function()
  for _, row in ipairs({
    { "gpt2", '{"n_layer":1}', "c_attn" },
    { "t5-small", '{"num_layers":1}', "q,v" },
    { "bert-base", '{"num_hidden_layers":1}', "query,value" },
    { "roberta-base", '{"num_hidden_layers":1}', "query,value" },
    { "bart-base", '{"encoder_layers":1,"decoder_layers":1}', "q_proj,v_proj" },
  }) do
    local model, config, targets = table.unpack(row)
    local named = parameter_bytes(model, config, "--lora 8 --lora-targets " .. targets)
    t.equal(parameter_bytes(model, config, "--lora 8"), named, model)
  end
  t.refused(t.oomsim("run train --lora 8 --lora-targets q_proj,v_proj"), "no layer has such")
end)
