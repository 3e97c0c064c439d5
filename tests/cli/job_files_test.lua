-- Job files: YAML as each tool's loader reads it, the classes of keys, and whose file it is.
-- The values that scalars are expected to have are those of PyYAML 6 and OmegaConf 2.4.
local t = require("tests.harness")

local MODEL = [[{"model_type":"llama","hidden_size":64,"intermediate_size":128,"vocab_size":256,
  "num_hidden_layers":1,"num_attention_heads":2,"torch_dtype":"bfloat16"}]]
local OPENINGS = {
  transformers = "model_name_or_path: tiny.json\n",
  trl = "model_name_or_path: tiny.json\ndataset_name: some/data\n",
  llamafactory = "model_name_or_path: tiny.json\nstage: sft\ndo_train: true\n",
  axolotl = "base_model: tiny.json\n",
}

local function write(tool, lines, name)
  t.write("tiny.json", MODEL)
  return t.write(name or "job.yaml", (OPENINGS[tool] or "") .. lines)
end

local function result(tool, lines, flags)
  return t.json(("run %s --steps 1 %s"):format(write(tool, lines), flags or ""))
end

local function options(...)
  return result(...).options
end

local function run(tool, lines, flags)
  return t.oomsim(("run %s --steps 1 %s"):format(write(tool, lines), flags or ""))
end

t.test("a file reads the same however it was saved", function()
  local plain = "per_device_train_batch_size: 3\nbf16: true\nmax_length: 24\n"
  local wanted = result("transformers", plain).ranks[1].peak_allocated
  local opening = OPENINGS.transformers
  for name, text in pairs({
    ["mark.yaml"] = "\xEF\xBB\xBF" .. (opening .. plain):gsub("\n", "\r\n"),
    ["comments.yml"] = "# é\n---\n" .. opening .. plain:gsub("\n", "  # why\n\n") .. "...\n",
    ["words.yaml"] = opening .. "per_device_train_batch_size: 0x3\nbf16: Yes\nmax_length: 030\n",
    ["merged.yaml"] = opening
      .. "<<: [{bf16: on, max_length: 2_4}, {bf16: off}]\n"
      .. "save_steps: &n 3\nper_device_train_batch_size: *n\n",
    ["own-key-wins.yaml"] = opening .. plain .. "<<: {max_length: 99}\n",
    ["tagged.yaml"] = opening .. plain:gsub("3", '!!int "3"'),
    ["flow.yaml"] = "{" .. (opening .. plain):gsub("\n", ", ") .. "}",
    ["tabs.json"] = '{\n\t"model_name_or_path":"tiny.json","run_name":"\\ud83d\\ude00\\/",\n\t'
      .. '"per_device_train_batch_size":3.0,"bf16":true,"max_length":24e0,"optim":null,"x":NaN}',
    ["no-suffix"] = "# a job\n" .. opening .. plain,
  }) do
    local path = write(nil, text, name)
    t.equal(t.json({ "run", path, "--steps", "1" }).ranks[1].peak_allocated, wanted, name)
  end
  local piped = (opening .. plain):gsub("tiny.json", t.path("%0"))
  t.equal(t.json("run - --steps 1", piped).ranks[1].peak_allocated, wanted, "standard input")
end)

t.test("each tool's loader has its own idea of a value", function()
  t.equal(options("llamafactory", "lora_dropout: 1e-1").lora_dropout, 0.1)
  t.equal(options("axolotl", "lora_dropout: 1e-1").lora_dropout, 0.1, "pydantic converts text")
  t.equal(options("trl", 'lora_r: "4"').lora_r, 4, "argparse converts text")
  t.equal(options("transformers", "lora_dropout: 1.0e-1").lora_dropout, 0.1)
  t.refused(run("transformers", "lora_dropout: 1e-1"), "line 2", "PyYAML reads this as text")
  t.refused(run("llamafactory", 'bf16: "false"'), "line 4", "it is text")
  t.refused(run("llamafactory", "seed: 8\nlora_rank: ${seed}"), "line 5", "doesn't resolve")
  t.refused(run("trl", "eval_strategy: no"), "line 3", "quotes")
  t.equal(options("trl", 'eval_strategy: "no"\npad_to_multiple_of: auto').pad_to_multiple_of, 1)
  t.equal(options("axolotl", "bf16: auto\nfp16:").bf16, true)
  t.equal(options("axolotl", "bf16: auto\nfp16: true\nadapter: lora").dtype, "float16")
end)

-- The meanings were read from TRL 0.24 and 1.20, axolotl 0.19 and LLaMA-Factory 0.9.5.
t.test("null means what None means to the tool, which isn't always the default", function()
  t.equal(options("trl", "").dtype, "float32")
  t.equal(options("trl", "dtype: null").dtype, "bfloat16", "the checkpoint's")
  t.equal(options("trl", "dtype:", "--transformers 4.57").dtype, "float32")
  t.equal(options("trl", "dtype:\ntorch_dtype: float16").dtype, "float16")
  t.equal(options("trl", "max_length: ~").max_length, nil)
  t.equal(options("trl", "", "--gpu h100").pad_to_multiple_of, 128)
  t.equal(options("trl", "pad_to_multiple_of:", "--gpu h100").pad_to_multiple_of, 1)
  t.equal(options("trl", "gradient_checkpointing:").gradient_checkpointing, true)
  t.equal(options("trl", "gradient_checkpointing:", "--trl 0.24").gradient_checkpointing, false)
  t.equal(options("trl", "bf16:").bf16, true)
  t.equal(options("axolotl", "bf16:").dtype, "float32")
end)

t.test("a key that needs a value and has none is named under the verdict", function()
  t.contains(result("llamafactory", "cutoff_len:").notes[1], "cutoff_len no value in line 4")
  t.contains(result("axolotl", "adapter: lora\nlora_r:").notes[1], "lora_r no value in line 3")
  local lines = "adapter:\nlora_r:\n"
    .. "batch_size: 2\nmicro_batch_size: 1\ngradient_accumulation_steps:"
  t.equal(table.concat(result("axolotl", lines).notes):find("no value"), nil)
end)

t.test("a value in the wrong case is a mistake, not something that isn't modelled", function()
  t.refused(run("axolotl", "adapter: LoRA"), "line 2", "did you mean 'lora'?")
  t.refused(run("llamafactory", "finetuning_type: Full"), "line 4", "did you mean 'full'?")
  local config = t.write("accelerate.yaml", "distributed_type: deepspeed\n")
  t.refused(run("trl", "", "--config_file " .. config), "line 1", "did you mean 'DEEPSPEED'?")
end)

t.test("an accelerate config that shards but has no distributed_type is refused", function()
  local config = t.write("accelerate.yaml", "num_processes: 2\ndeepspeed_config: {zero_stage: 3}\n")
  t.refused(run("trl", "", "--config_file " .. config), "line 2", "distributed_type: DEEPSPEED")
end)

t.test("of a key that is set twice, PyYAML takes the later and OmegaConf neither", function()
  local twice = run("axolotl", "micro_batch_size: 2\nmicro_batch_size: 3\n", "--json")
  t.equal(t.decode(twice.out).options.per_device_train_batch_size, 3)
  t.contains(t.decode(twice.out).notes[1], "micro_batch_size in lines 2 and 3")
  t.refused(run("llamafactory", "seed: 2\nseed: 3\n"), "line 5", "in line 4 already")
end)

t.test("a broken file names its line, and one beyond a limit names the limit", function()
  local doubling = "a0: &a0 [x, x]\n"
  for i = 1, 20 do
    doubling = ("%sa%d: &a%d [*a%d, *a%d]\n"):format(doubling, i, i, i - 1, i - 1)
  end
  for lines, wanted in pairs({
    ["bf16: true\n\tfp16: false\n"] = "Line 3 is indented with a tab",
    ["bf16:\u{a0}true\nfp16: false\n"] = "Line 2 has a no-break space",
    ["a: [1, 2\nb: 3\n"] = "starts in line 2",
    ["a: 'open\n"] = "starts in line 2",
    ["a: \xff\n"] = "line 2",
    ["a: *none\n"] = "line 2: the alias *none",
    ["a: &a [*a]\n"] = "line 2: the alias *a lies inside",
    ["a: &a 1\nb: &a 2\n"] = "line 3: the anchor &a",
    ["---\nb: 1\n"] = "line 2: a second document",
    ["a: !!python/object:os.system {}\n"] = "line 2: a safe loader",
    ["[a]: 1\n"] = "line 2: a key must be a word",
    ["<<: 3\n"] = "line 2: << takes a mapping",
    ["seed: [1]\n"] = "line 2: seed: [1]: it must be one value",
    ["seed: 18446744073709551617\n"] = "whole number",
    [doubling] = "limit of 50000 keys and values",
    ["a: " .. ("["):rep(40)] = "limit of 32 levels",
    ["a: &a " .. ("x"):rep(200000) .. "\nb: [*a, *a, *a, *a, *a, *a]"] = "limit of 1 MiB",
    [("# padding\n"):rep(30000)] = "limit of 256 KiB",
  }) do
    t.refused(run("transformers", lines), "job.yaml", wanted)
  end
  t.refused(t.oomsim({ "run", write(nil, "// mine\n{}", "job.json") }), "line 1", "JSON")
  t.refused(run(nil, "# nothing\n"), "job.yaml: line 1", "key: value")
  t.refused(t.oomsim({ "run", write(nil, '{"bf16": true,\n}', "job.json") }), "line 2", "JSON")
end)

t.test("no value of any kind trips a tool's rules", function()
  local values = { "true", "0", "-1", ".nan", '""', "x y", "[]", "[[1]]", "{}", "{a: [~]}", '"%s"' }
  math.randomseed(1)
  for _, tool in ipairs({ "transformers", "trl", "llamafactory", "axolotl" }) do
    local source, keys = t.read("models/training/trainer/spelling/dialects/" .. tool .. ".lua"), {}
    for key in source:match("\n  rules = {(.-)\n  },"):gmatch("\n    ([%w_]+) = ") do
      keys[#keys + 1] = key
    end
    for _ = 1, 15 do
      local line = ("%s: %s"):format(keys[math.random(#keys)], values[math.random(#values)])
      local ran = run(tool, line, "--seq 8")
      t.equal(ran.status <= 2 and not ran.err:find("%.lua:"), true, line .. ran.err)
    end
  end
end)

t.test("a key that isn't modelled is named under the verdict, unless it is off", function()
  local lines = "resume_from_checkpoint: out/1\nmy_own_key: secret\nfull_determinism: false\n"
  local ran = run("trl", "learning_rate: 1e-4\ntorch_compile: false\n" .. lines)
  local second, third = ran.out:match("^Fits[^\n]*\n([^\n]*)\n([^\n]*)\nThe job peaks")
  t.contains(second, "resume_from_checkpoint: out/1 (line 5).")
  t.contains(third, "my_own_key (line 6).")
  t.equal(ran.out:find("secret"), nil)
  local kernel = result("axolotl", "attn_implementation: xformers")
  t.contains(kernel.notes[1], "xformers (line 2, simulated as flash_attention_2)")
end)

t.test("one that would change the answer much is refused, with the command that answers", function()
  for tool, case in pairs({
    transformers = { "torch_compile: true", "oomsim record %s --steps 1 --gpu t4" },
    trl = { "activation_offloading: true", "--gpu t4 -- trl sft --config %s" },
    llamafactory = { "use_galore: true", "--gpu t4 -- llamafactory-cli train %s" },
    axolotl = { "optimizer: muon", "--gpu t4 -- axolotl train %s" },
  }) do
    local path = write(tool, case[1], "it's a job.yaml")
    local ran = t.oomsim({ "run", path, "--steps", "1", "--gpu", "t4" })
    t.refused(ran, case[1] .. " isn't modelled", case[2]:format(t.quote(path)))
  end
  local ran = run("llamafactory", "stage_: 1\nuse_badam: true", "--lora_r 4 --hub_token secret")
  t.refused(ran, "line 4: there is no key 'stage_'; did you mean 'stage'?")
  ran = run("llamafactory", "use_badam: true", "--lora_r 4 --hub_token secret")
  t.refused(ran, "job.yaml lora_rank=4\n")
  t.write("other.json", '{"model_type":"mamba"}')
  ran = run(nil, "model_name_or_path: other.json")
  t.refused(ran, "'mamba'", "isn't modelled", "oomsim record " .. t.path("job.yaml"))
end)

t.test("a misspelt key, another tool's key and a file that is no job are refused", function()
  t.refused(run("axolotl", "gradient_checkpointng: true"), "line 2", "'gradient_checkpointing'?")
  t.refused(run("trl", "optim: adamw_torch_fusd"), "line 3", "'adamw_torch_fused'?")
  t.refused(run("transformers", "micro_batch_size: 4"), "a key of axolotl")
  t.refused(run(nil, "services:\n  web: {}\n"), "line 1: services isn't a key")
  t.refused(run(nil, "model_name_or_path: gpt2\ntemplate: default"), "doesn't train")
  t.refused(t.oomsim({ "run", t.path("tiny.json") }), "--model_name_or_path")
end)

t.test("a file's keys tell whose it is, and that tool's defaults apply", function()
  for tool, wanted in pairs({
    transformers = { per_device_train_batch_size = 8, gradient_checkpointing = false },
    trl = { bf16 = true, dtype = "float32", gradient_checkpointing = true, max_length = 1024 },
    llamafactory = { use_peft = true, lora_r = 8, max_length = 2048, pad_to_multiple_of = 8 },
    axolotl = { per_device_eval_batch_size = 1, alloc_conf = "expandable_segments:True" },
  }) do
    local found = options(tool, "")
    t.equal(found.framework, tool)
    for name, value in pairs(wanted) do
      t.equal(found[name], value, tool .. " " .. name)
    end
  end
  t.equal(options("trl", "", "--framework transformers").bf16, false)
  t.contains(
    table.concat(result("axolotl", "sequence_len: 128").notes),
    "every batch is 128 tokens"
  )
end)

t.test("axolotl's keys that depend on each other", function()
  local lora = "adapter: lora\nlora_target_linear: true\n"
  t.equal(options("axolotl", lora).lora_mlp_kernel, true)
  t.equal(options("axolotl", lora .. "lora_o_kernel: false").lora_mlp_kernel, false)
  t.equal(options("axolotl", "liger_rope: true").use_liger_kernel, false, "without the plugin")
  t.equal(options("axolotl", "batch_size: 6\nmicro_batch_size: 2").gradient_accumulation_steps, 3)
  t.equal(options("axolotl", "evals_per_epoch: 4").eval_strategy, "no", "without data for it")
  t.equal(options("axolotl", "evals_per_epoch: 2\nnum_epochs: 2\nval_set_size: 9").eval_steps, 0.25)
  t.refused(run("axolotl", lora .. "load_in_4bit: true"), "line 4", "adapter: qlora")
end)

t.test("a tool's search for linear layers leaves fused experts without adapters", function()
  local model = MODEL:gsub('"llama"', '"mixtral","num_key_value_heads":2')
  local function trained(tool, lines)
    local flags = "--steps 2 --model_name_or_path " .. t.write("experts.json", model)
    return result(tool, lines, flags).ranks[1].allocated
  end
  local attention = "[q_proj, k_proj, v_proj, o_proj]"
  t.equal(
    trained("axolotl", "adapter: lora\nlora_dropout: 0.1\nlora_target_linear: true"),
    trained("axolotl", "adapter: lora\nlora_dropout: 0.1\nlora_target_modules: " .. attention)
  )
  t.equal(trained("llamafactory", ""), trained("llamafactory", "lora_target: " .. attention))
end)

t.test("flags override a file, in the tool's keys or in trainer's, and the later counts", function()
  local function batch(flags)
    return options("axolotl", "micro_batch_size: 2", flags).per_device_train_batch_size
  end
  t.equal(batch("--micro-batch-size 3"), 3)
  t.equal(batch("--per_device_train_batch_size 4 micro_batch_size=5"), 5)
  t.equal(batch("micro_batch_size=5 --per_device_train_batch_size 4"), 4)
  t.equal(options("axolotl", "optimizer: muon", "--optim sgd").optim, "sgd")
  t.equal(options("llamafactory", "", "finetuning_type=full").use_peft, false)
end)

t.test("a ds_config is found from a folder above the job, or stands for the job", function()
  t.shell("mkdir -p " .. t.path("examples/sft"))
  local config = '{"zero_optimization":{"stage":2},"bf16":{"enabled":true},'
    .. '"train_micro_batch_size_per_gpu":2}'
  local path = t.write("examples/ds.json", config)
  local lines = "deepspeed: examples/ds.json\nbf16: true\nper_device_train_batch_size: 2\n"
  local job = write("transformers", lines, "examples/sft/job.yaml")
  local wanted = t.json({ "run", job, "--world", "2" })
  t.equal(wanted.options.deepspeed, path)
  local alone = t.json({ "run", path, "--world", "2", "--model_name_or_path", t.path("tiny.json") })
  t.equal(alone.ranks[1].peak_allocated, wanted.ranks[1].peak_allocated)
  t.refused(run("transformers", "deepspeed: lost.json"), "line 2", "no such file", "--deepspeed")
end)

t.test("fit, sweep, compare and check take a job file", function()
  local path = write("axolotl", "sequence_len: 64\n")
  local swept = t.oomsim({ "sweep", path, "--micro_batch_size", "1,2", "--own_key", "1,2" })
  t.equal(select(2, swept.out:gsub("fits", "")), 2, swept.out .. swept.err)
  local fitted = t.json({ "fit", path, "--vary", "sequence_len=64..256" })
  t.equal(fitted.largest, 256)
  t.contains(t.oomsim({ "compare", path, "--vs", "--adapter", "lora" }).out, "optimizer state")
  local budget = [[return { extends = "trainer", defaults = { job = "job.yaml", max_length = 128 },
    expectations = { { "It fits", measure = "fits", equals = true } } }]]
  local found = t.json({ "run", t.write("budget.lua", budget) }).options
  t.equal(found.framework .. found.max_length, "axolotl128")
  t.equal(t.oomsim({ "check", t.path("budget.lua") }).status, 0)
end)

t.test("the lines that advise prints for a file make it fit", function()
  local flags =
    "--config '{\"vocab_size\":32000}' --steps 2 --gpu a100-40 --capacity 300MiB --outside 0"
  for tool, lines in pairs({
    trl = "per_device_train_batch_size: 8\n",
    llamafactory = "finetuning_type: full\nper_device_train_batch_size: 4\ncutoff_len: 512\n",
    axolotl = "micro_batch_size: 4\n",
  }) do
    local advice, count = t.json(("advise %s %s"):format(write(tool, lines), flags)), 0
    for _, remedy in ipairs(advice.remedies) do
      local changed = lines
      for _, line in ipairs(remedy.paste) do
        local key = line:match("^([%w_]+): ")
        changed = key and changed:gsub("%f[%w_]" .. key .. ": [^\n]*\n", "") .. line .. "\n"
          or changed
      end
      if changed ~= lines and not table.concat(remedy.paste):find("PYTORCH") then
        local ran = t.oomsim(("run %s %s"):format(write(tool, changed), flags))
        t.equal(ran.status, 0, changed .. ran.err)
        count = count + 1
      end
    end
    t.equal(count > 0, true, tool)
  end
end)
