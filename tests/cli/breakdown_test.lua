-- Memory by call stack, line, module and category, in `replay`, `advise` and `compare`. What is
-- expected follows from the snapshots and traces that are made here.
local maker = require("tests.cli.snapshot_maker")
local t = require("tests.harness")

local MiB, BASE = t.MiB, 1 << 46
local LIBRARY, TORCH = "/env/site-packages/lib/", "/env/site-packages/torch/nn/modules/module.py"

-- Frames as in "model.py:39 forward" or "aten::exp", the innermost first.
local function frames(...)
  local list = {}
  for i, text in ipairs({ ... }) do
    local file, line, name = text:match("^(%S+):(%d+) (%S+)$")
    list[i] = file and maker.frame(file, math.tointeger(line), name)
      or maker.frame("??", 0, "at::_ops::" .. text:match("^aten::(.*)") .. "::call(at::Tensor)")
  end
  return list
end

-- Takes pairs of a size in MiB and frames. All the tensors are alive at the end.
local function snapshot(tensors)
  local segments, trace, address = {}, {}, BASE
  for i, tensor in ipairs(tensors) do
    local size = tensor[1] * MiB
    segments[i] = maker.segment(address, { maker.used(size, tensor[2]) }, 0)
    trace[2 * i - 1] = maker.entry("segment_alloc", address, size)
    trace[2 * i] = maker.entry("alloc", address, size, tensor[2])
    address = address + size
  end
  return maker.pickle({ segments = segments, device_traces = { trace } })
end

-- One Linear that two lines call, and a softmax. `shift` moves the lines of model.py.
local function model(mlp_size, shift)
  local function at(line, name)
    return ("model.py:%d %s"):format(line + (shift or 0), name)
  end
  local function linear(line)
    local inner, call = LIBRARY .. "backend.py:9 einsum", TORCH .. ":1 _call_impl"
    return frames("aten::bmm", inner, at(39, "forward"), call, at(line, "forward"), "run.py:5 main")
  end
  local softmax = frames("aten::exp", "util.py:6 softmax", at(70, "attention"), "run.py:5 main")
  return snapshot({ { 20, linear(60) }, { mlp_size, linear(50) }, { 40, softmax } })
end

local function rows_of(list)
  local rows = {}
  for i, row in ipairs(list) do
    local bytes = row.bytes or row.change
    rows[i] = ("%s%s=%d"):format((" "):rep(row.depth or 0), row.label, bytes // MiB)
  end
  return table.concat(rows, "\n")
end

local function breakdown(input, ...)
  return t.json({ "replay", "-", ... }, input).breakdown
end

t.test("a shared line is charged to its callers", function()
  local largest = t.json({ "replay", "-" }, model(100)).ranks[1].peak.largest
  t.equal(largest[1].bytes, 120 * MiB)
  t.equal(rows_of(largest[1].callers), "model.py:50 (forward)=100\nmodel.py:60 (forward)=20")
  local text = t.oomsim({ "replay", "-" }, model(100)).out
  t.contains(text, "100.00 MiB called from model.py:50 (forward)\n")
  t.contains(text, " called from model.py:70 (attention)\n")
end)

t.test("a line with one caller is followed out to where its memory divides", function()
  local function through(line)
    return frames("aten::mm", "a.py:1 f", "a.py:2 g", LIBRARY .. "x.py:3 wrapper", line)
  end
  local input = snapshot({ { 40, through("a.py:8 main") }, { 20, through("a.py:9 main") } })
  local text = t.oomsim({ "replay", "-" }, input).out
  t.contains(text, "called from a.py:2 (g)\n")
  t.contains(text, "40.00 MiB through a.py:8 (main)\n")
end)

t.test("the tree has every frame outside PyTorch, the largest first", function()
  local wanted = {
    "run.py:5 (main)=160",
    " model.py:50 (forward)=100",
    "  model.py:39 (forward)=100",
    "   lib/backend.py:9 (einsum)=100",
    "    aten::bmm=100",
    " model.py:70 (attention)=40",
    "  util.py:6 (softmax)=40",
    "   aten::exp=40",
    " model.py:60 (forward)=20",
    "  model.py:39 (forward)=20",
    "   lib/backend.py:9 (einsum)=20",
    "    aten::bmm=20",
  }
  t.equal(rows_of(breakdown(model(100), "--tree").tree), table.concat(wanted, "\n"))
  local text = t.oomsim({ "replay", "-", "--tree", "--top", "2" }, model(100)).out
  local tree = text:match("by call stack:\n(.*)")
  t.contains(tree, "100.00 MiB  | model.py:50 (forward)\n              | > model.py:39 (forward)\n")
  t.contains(tree, "the 2 largest of 4 entries")
  assert(not tree:find("model.py:70"), tree)
end)

t.test("--top and --group-by choose the rows", function()
  t.equal(breakdown(model(100)), nil)
  t.equal(rows_of(breakdown(model(100), "--top", "1").rows), "model.py:39 (forward)=120")
  t.equal(
    rows_of(breakdown(model(100), "--group-by", "module").rows),
    "model.py (forward)=120\nutil.py (softmax)=40"
  )
  t.contains(t.oomsim({ "replay", "-", "--top", "1" }, model(100)).out, "40.00 MiB  in 1 more\n")
  for flag, value in pairs({ ["--top"] = "0", ["--group-by"] = "file" }) do
    local ran = t.oomsim({ "replay", "-", flag, value }, model(100))
    t.equal(ran.status, 2)
    t.contains(ran.err, flag)
  end
end)

t.test("--show-rank chooses the GPU", function()
  local function on(gpu, size, line)
    return maker.segment(BASE, { maker.used(size * MiB, frames(line)) }, gpu)
  end
  local input = maker.pickle({ segments = { on(0, 20, "a.py:1 f"), on(1, 40, "a.py:2 f") } })
  t.equal(rows_of(breakdown(input, "--top", "1").rows), "a.py:2 (f)=40")
  t.equal(rows_of(breakdown(input, "--top", "1", "--show-rank", "0").rows), "a.py:1 (f)=20")
end)

t.test("a library's model is charged to its own lines", function()
  local stack = frames("aten::mm", LIBRARY .. "llama.py:7 forward", "run.py:5 main")
  local rows = breakdown(snapshot({ { 20, stack } }), "--top", "1").rows
  t.equal(rows_of(rows), "lib/llama.py:7 (forward)=20")
end)

t.test("a very deep stack keeps its inner frames", function()
  local stack = {}
  for i = 1, 300 do
    stack[i] = maker.frame("deep.py", i, "f\27[31m")
  end
  local input = snapshot({ { 20, stack } })
  local tree = breakdown(input, "--tree").tree
  t.equal(#tree, 129)
  t.equal(tree[128].line, 1)
  assert(not t.oomsim({ "replay", "-", "--tree" }, input).out:find("\27"))
end)

t.test("a trace keeps the stacks of its snapshot", function()
  local path = t.path("stacks.jsonl")
  local tree = breakdown(model(100), "--tree", "--trace", path).tree
  t.equal(rows_of(breakdown(t.read(path), "--tree").tree), rows_of(tree))
end)

local HEADER = '{"trace":1,"torch":"2.10","capacity":1073741824,"outside":0}\n'

local function request(id, size, keys)
  return ('{"op":"alloc","id":%d,"size":%d,%s}\n'):format(id, size, keys)
end

t.test("a trace gives a stack's frames once, and bad frames are refused", function()
  local first = request(1, 20 * MiB, '"stack":7,"frames":[{"file":"a.py","line":3,"function":"f"}]')
  local rows = breakdown(HEADER .. first .. request(2, 40 * MiB, '"stack":7'), "--top", "5").rows
  t.equal(rows_of(rows), "a.py:3 (f)=60")
  local without_file = request(1, 1, '"stack":7,"frames":[{"line":3}]')
  local ran = t.oomsim({ "replay", "-" }, HEADER .. without_file)
  t.equal(ran.status, 2)
  t.contains(ran.err, "line 2: frame 1: ")
end)

t.test("a tensor is named only where its op and its place leave no doubt", function()
  local function name_of(label, module, caller, size)
    local keys = '"label":"%s","module":"%s","category":"activations","stack":1,"frames":[%s]'
    local frame = ('{"file":"a.py","function":"%s"}'):format(caller)
    local input = HEADER .. request(1, size or 20 * MiB, keys:format(label, module, frame))
    return t.json({ "replay", "-" }, input).ranks[1].peak.largest[1].tensor
  end
  local scores = "attention scores, in the softmax"
  t.equal(name_of("to_dtype", "Llama", "ForCausalLMLoss"), "the fp32 copy of the logits")
  t.equal(name_of("linear/matmul/mm", "lm_head", "forward"), "the logits")
  t.equal(name_of("softmax_int/_softmax", "h.0.self_attn", "forward"), scores)
  t.equal(name_of("softmax_int/_softmax", "h.0", "eager_attention_forward"), scores)
  t.equal(name_of("to_dtype", "Llama", "forward"), nil, "any other cast")
  t.equal(name_of("linear/to_dtype", "lm_head", "forward"), nil, "the cast of the head's input")
  t.equal(name_of("linear/matmul/mm", "lm_head.lora_A", "forward"), nil, "an adapter")
  t.equal(name_of("softmax_int/_softmax", "h.0.attn.router", "forward"), nil, "a router")
  t.equal(name_of("exp", "h.0.attn", "forward"), nil, "any other exp")
  t.equal(name_of("cross_entropy_loss", "", "forward", 4), nil, "the loss itself")
end)

t.test("a scenario's tensors are named, and grouped by module", function()
  local job = { "run", "train", "--model", "llama-3.2-1b", "--dtype", "bfloat16", "--steps", "1" }
  local words = { "--batch", "1", "--seq", "1024", "--top", "1000", "--capacity", "80GiB" }
  local answer = t.json(table.move(words, 1, #words, #job + 1, job))
  t.equal(answer.breakdown.group_by, "module")
  local sum = 0
  for _, row in ipairs(answer.breakdown.rows) do
    sum = sum + row.bytes
  end
  t.equal(sum, answer.ranks[1].peak_allocated)
  job[10], job[12], job[#job] = "8", "1024", "20GiB"
  local failed = t.json(job).oom.request
  t.equal(failed.size, 8 * 1024 * 128256 * 4)
  t.equal(failed.tensor, "the fp32 copy of the logits")
end)

local function remedies_of(answer)
  local names = {}
  for i, remedy in ipairs(answer.code_remedies) do
    names[i] = remedy.name .. " " .. remedy.place
  end
  return table.concat(names, "\n")
end

t.test("advise names the lines and the remedy when no setting saves a snapshot", function()
  local answer, status = t.json({ "advise", "-", "--capacity", "150MiB" }, model(100))
  t.equal(status, 1)
  t.equal(rows_of(answer.holders), "model.py:39 (forward)=120\nutil.py:6 (softmax)=40")
  t.equal(remedies_of(answer), "fused_attention util.py:6 (softmax)")
  local text = t.oomsim({ "advise", "-", "--capacity", "150MiB" }, model(100)).out
  t.contains(text, "called from model.py:50 (forward)")
  t.contains(text, "scaled_dot_product_attention")
  local minor = t.json({ "advise", "-", "--capacity", "1050MiB" }, model(1000))
  t.equal(remedies_of(minor), "", "scores that are 4% of the memory")
  local loss = snapshot({ { 200, frames("aten::cross_entropy_loss", "run.py:9 main") } })
  answer = t.json({ "advise", "-", "--capacity", "150MiB" }, loss)
  t.equal(remedies_of(answer), "chunked_loss run.py:9 (main)")
end)

t.test("advise tells a kept graph from a list of outputs", function()
  local function leaking(ops)
    local lines = { HEADER }
    for step = 1, 80 // ops do
      for op = 1, ops do
        local keys = ('"label":"mul","source":"a.py:%d","category":"activations"'):format(op)
        lines[#lines + 1] = request(#lines, 20 * MiB, keys)
      end
      lines[#lines + 1] = ('{"op":"mark","name":"step %d"}\n'):format(step)
    end
    return remedies_of(t.json({ "advise", "-" }, table.concat(lines)))
  end
  t.equal(leaking(5), "detach a.py:1")
  t.equal(leaking(1), "")
end)

t.test("compare says what grew by line, also after an edit has moved the lines", function()
  local before = t.write("before.pickle", model(100))
  local rows = t.json({ "compare", before, "-" }, model(300)).breakdown.rows
  t.equal(rows_of(rows), "model.py:39 (forward)=200")
  rows = t.json({ "compare", before, "-" }, model(60, 3)).breakdown.rows
  t.equal(rows_of(rows), "model.py:42 (forward)=-40")
  t.equal(rows[1].was, "model.py:39 (forward)")
  local text = t.oomsim({ "compare", before, "-" }, snapshot({ { 20, frames("b.py:1 f") } })).out
  t.contains(text, "-120.00 MiB  model.py:39 (forward)\n")
  t.contains(text, "+20.00 MiB  b.py:1 (f)\n")
  t.contains(t.oomsim({ "compare", before, before }).out, "Each line holds as much")
end)
