-- Where a model's config comes from: the Hugging Face cache, and --download from a local mock.
local t = require("tests.harness")

local JOB = " run train --steps 1 --seq 8 --json --model "

local function config(layers)
  return ('{"model_type":"gpt2","n_layer":%d,"n_embd":64,"n_head":2}'):format(layers)
end

local function run(variables, words)
  local cleared = "env -u HF_HOME -u HF_HUB_CACHE -u HF_TOKEN -u XDG_CACHE_HOME HOME=" .. t.path("")
  return t.shell(("%s %s %s%s%s"):format(cleared, variables, t.quote(t.program), JOB, words))
end

local function peak(ran)
  return assert(t.decode(ran.out), ran.err).ranks[1].peak.allocated
end

local function peak_with_layers(layers)
  return peak(run("", t.write("plain.json", config(layers))))
end

t.test("a cached model is found where huggingface_hub puts it", function()
  local model = ".cache/huggingface/hub/models--lab--tiny"
  t.shell(("mkdir -p %s/snapshots/old %s/snapshots/new"):format(t.path(model), t.path(model)))
  t.shell(("cd %s && mkdir refs blobs"):format(t.path(model)))
  t.shell("ln -s ../../blobs/1 " .. t.path(model .. "/snapshots/new/config.json"))
  t.write(model .. "/blobs/1", config(2))
  t.write(model .. "/snapshots/old/config.json", config(1))
  t.write(model .. "/refs/main", "new")
  local wanted = peak_with_layers(2)
  for _, variables in ipairs({
    "",
    "HOME=/nowhere XDG_CACHE_HOME=" .. t.path(".cache"),
    "HOME=/nowhere HF_HOME=" .. t.path(".cache/huggingface"),
    "HF_HOME=/nowhere HF_HUB_CACHE='~/.cache/huggingface/hub'",
  }) do
    t.equal(peak(run(variables, "lab/tiny")), wanted, variables)
  end
  t.refused(run("HF_HOME=/nowhere", "lab/tiny"), "isn't in the Hugging Face cache", "--download")
end)

-- A curl that notes how it was called, and answers with a config.
local function fake_curl(ending)
  local script = '#!/bin/sh\necho "$@" >>%s\ncat >%s\n%s\n'
  t.write("curl", script:format(t.path("words"), t.path("request"), ending))
  t.shell("chmod +x " .. t.path("curl"))
  return ('PATH=%s:"$PATH" HF_ENDPOINT=http://127.0.0.1:9/ '):format(t.path(""))
end

t.test("--download asks once for the config, and keeps the token off the arguments", function()
  local variables = fake_curl("echo " .. t.quote(config(3))) .. "HF_TOKEN=hf_secret"
  local ran = run(variables, "lab/tiny --download --trace " .. t.path("t.jsonl"))
  t.equal(peak(ran), peak_with_layers(3))
  t.contains(t.read(t.path("request")), '"http://127.0.0.1:9/lab/tiny/resolve/main/config.json"')
  t.contains(t.read(t.path("request")), '"Authorization: Bearer hf_secret"')
  t.equal(t.read(t.path("words")):find("secret"), nil)
  t.equal(select(2, t.read(t.path("words")):gsub("\n", "")), 1, "calls")
end)

t.test("nothing is fetched without --download, or for a name that is no model's", function()
  local variables = fake_curl("")
  t.refused(run(variables, "lab/tiny"), "--download")
  for _, name in ipairs({ "../tiny", "a/b/c", "'lab/tiny?x'", "lab//tiny" }) do
    t.refused(run(variables, name .. " --download"), "isn't a built-in model")
  end
  local scenario = 'return { extends = "train", defaults = { model = "a/b", download = true } }'
  local command = "%s %s run %s"
  t.refused(t.shell(command:format(variables, t.program, t.write("a.lua", scenario))), "download")
  t.equal(t.exists(t.path("words")), false)
end)

t.test("a failed download says why", function()
  local denied = "echo 'curl: (22) The requested URL returned error: 401' >&2; exit 22"
  t.refused(run(fake_curl(denied), "lab/tiny --download"), "lab/tiny", "401", "HF_TOKEN")
  t.refused(run(fake_curl("echo '<html>'"), "lab/tiny --download"), "lab/tiny/config.json: line 1")
  t.refused(run("PATH=/nowhere", "lab/tiny --download"), "needs curl")
end)

t.test("nothing in a config or in a layer's options is passed over in silence", function()
  t.refused(run("", [[gpt2 --config '{"n_layers":2}']]), "did you mean 'n_layer'")
  t.refused(run("", [[gpt2 --config '{"model_type":"llama"}']]), "can't change model_type")
  local file = t.write("a.json", config(4):gsub("}", ',"gradient_checkpointing":true}'))
  local function saved(words)
    return t.json("run train --steps 1 --batch 64 --seq 512 --model " .. words).ranks[1].peak
  end
  local plain = t.write("b.json", config(4))
  t.equal(saved(file).allocated, saved(plain .. " --checkpointing").allocated)
  t.equal(saved(file).allocated < saved(plain).allocated, true)
  for call, wanted in pairs({
    ["torch.nn.Linear(4, 4, { bais = false })"] = "'bias'",
    ["torch.nn.ReLU({ in_place = true })"] = "'inplace'",
    ["torch.optim.AdamW(torch.nn.Linear(4, 4):parameters(), { lr = 1, fuesd = true })"] = "'fused'",
  }) do
    local text = ('local torch = require("torch") return { run = function() %s end }'):format(call)
    t.refused(t.oomsim({ "run", t.write("a.lua", text) }), "did you mean " .. wanted)
  end
end)
