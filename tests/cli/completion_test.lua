-- What `oomsim completion` offers. tests/install/shells_test.py presses Tab in real shells.
local t = require("tests.harness")

-- Returns the candidates with spaces between them, and the three lines that come before them.
local function offered(line, before)
  local command = ("%s completion --line=%s"):format(t.quote(t.program), t.quote("oomsim " .. line))
  local ran = t.shell((before or "") .. command)
  t.equal(ran.status .. ran.err, "0", line)
  local paths, kept, typed, rest = ran.out:match("^(%l+)\n(.-)\n(.-)\n(.*)$")
  local list = {}
  for word in assert(rest, line):gmatch("([^\t\n]+)\t[^\t\n]*\n") do
    list[#list + 1] = word
  end
  return table.concat(list, " "), paths, kept, typed
end

local function expect(cases)
  for _, case in ipairs(cases) do
    local words, paths = offered(case[1])
    t.equal(words, case[2], case[1])
    t.equal(paths, case[3] or "none", case[1])
  end
end

local function scenario(name, options, start)
  local text = "%s return { options = { %s }, run = function() end }"
  return t.quote(t.write(name, text:format(start or "", options)))
end

t.test("commands and operands are completed", function()
  expect({
    { "re", "record replay" },
    { "help s", "sweep shrink" },
    { "--v", "--version" },
    { "run ", "examples/ lessons/ reports/ train trainer", "files" },
    { "run --json tr", "train trainer", "files" },
    { "fit reports/gpt2-p", "reports/gpt2-p100", "files" },
    { "compare train traine", "trainer", "files" },
    { "check a.lua b.lua rep", "reports/", "files" },
    { "learn or", "order" },
    { "learn ./", "", "files" },
    { "replay ", "", "files" },
    { "record ", "-- trainer", "files" },
    { "completion ", "bash zsh" },
    { "run train > ", "", "files" },
  })
end)

t.test("every flag and option in --help is offered", function()
  local lines = { "run trainer", "record", "learn", "fit train", "sweep train", "explain", "check" }
  for _, line in ipairs(lines) do
    local words, count = " " .. offered(line .. " --") .. " ", 0
    for flag in t.oomsim(line .. " --help").out:gmatch("\n  (%-%-[%w-]+)") do
      t.contains(words, " " .. flag .. " ")
      count = count + 1
    end
    assert(count > 1, line)
  end
  t.equal(offered("explain log "), "--json --help")
end)

t.test("a scenario's options are completed as the user spells them", function()
  local job = t.quote(t.write("sft.yaml", "model_name_or_path: gpt2\nbf16: true\n"))
  expect({
    { "run train --prec", "--precision --precompute-ref-log-probs" },
    { "run train --no-ma", "--no-mask" },
    { "run train --mask --bat", "--batch" },
    { "run trainer --per_device_t", "--per_device_train_batch_size" },
    { "record trainer --per-device-t", "--per-device-train-batch-size" },
    { "advise " .. job .. " --gradient_acc", "--gradient_accumulation_steps" },
    { "replay big.pickle --alloc", "--alloc-conf" },
    { "run train \\\n  --bat", "--batch" },
  })
end)

t.test("values are completed after a space, an '=' and a ','", function()
  expect({
    { "run train --gpu rtx409", "rtx4090" },
    { "run train --precision bf", "bf16 bf16-true" },
    { "run train --model gpt2-x", "gpt2-xl" },
    { "run trainer --model_name_or_path Qwen/Qwen3-8B-", "Qwen/Qwen3-8B-Base" },
    { "run train --model ./", "", "files" },
    { "run train --mask=", "true false" },
    { "run train --batch ", "" },
    { "run train --json=", "" },
    { "run train --html ", "", "files" },
    { "run train --lengths=", "", "files" },
    { "run train --alloc-conf max_split_size_mb:128,exp", "expandable_segments:" },
    { "run train --alloc-conf expandable_segments:", "True False" },
    { "record --steps ", "all" },
    { "compare train --group-by ", "line module category" },
    { "record --recordings ", "", "folders" },
    { "record --workspace fft=1MiB,conv", "convolution=" },
    { "fit train --vary b", "batch beams" },
    { "sweep train --vary prec", "precision= precompute-ref-log-probs=" },
    { "sweep train --vary expandable_segments=", "true false" },
  })
  local words, _, kept, typed = offered("sweep train --vary=gpu=t4,rtx409")
  t.equal(table.concat({ kept, typed, words }, " "), "--vary=gpu=t4, rtx409 rtx4090")
end)

t.test("the options of a user's scenario are found through quotes and '~'", function()
  local path = scenario("my job's.lua", '{ "mode", "", choices = { "a b", "$(c)", "d\\ne" } }')
  t.equal(offered("run " .. path .. " --mode "), "a b $(c)")
  t.equal(offered("run " .. path .. ' --mode "a '), "a b")
  local home = "HOME=" .. t.quote(t.path("")) .. " "
  t.equal(offered([[run ~/my\ job\'s.lua --mo]], home), "--mode")
end)

t.test("a scenario that prints, fails or never ends leaves completion silent", function()
  t.equal(offered("run " .. scenario("a.lua", '{ "own", "" }', 'print("x")') .. " --ow"), "--own")
  for _, start in ipairs({ "error('x')", "not Lua", "while true do end" }) do
    t.equal(offered("run " .. scenario("b.lua", '{ "own", "" }', start) .. " --o"), "--outside")
  end
  for _, line in ipairs({ "nosuch ", "run '", "run train --= ", "run \\", "\1 \255 --\n" }) do
    offered(line)
  end
end)

t.test("completion reads no pipe, and starts nothing", function()
  local pipe, mark = t.quote(t.path("pipe")), t.path("started")
  t.equal(offered("run " .. pipe .. " --ht", "mkfifo " .. pipe .. " && "), "--html")
  t.shell("chmod +x " .. t.quote(t.write("curl", "#!/bin/sh\n: >" .. t.quote(mark))))
  local path = "PATH=" .. t.quote(t.path("")) .. " "
  t.equal(offered("run train --model no/such --download --bat", path), "--batch")
  offered("record --trace " .. t.quote(mark) .. " -- curl ", path)
  assert(not t.exists(mark))
end)

t.test("completion prints a script for bash or zsh only", function()
  t.contains(t.oomsim("completion bash").out, "complete -F _oomsim oomsim")
  t.contains(t.oomsim("completion zsh").out, "#compdef oomsim\n")
  t.refused(t.oomsim("completion"), "bash or zsh")
  t.refused(t.oomsim("completion fish"), "'fish'", "bash and zsh")
end)
