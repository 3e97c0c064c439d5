-- What a job makes of a file of lengths, and where a scenario's files are looked for.
local t = require("tests.harness")

local GPT2, T5 = "--config '{\"n_layer\":1}'", "--model t5-small --config '{\"num_layers\":1}'"

local function run(job, content)
  local file = t.quote(t.write("lengths.csv", content))
  local answer = t.json(("run %s --lengths %s"):format(job, file))
  return table.concat(answer.notes, " "), answer.ranks[1].peak_allocated
end

t.test("a causal model gets a prompt and its completion as one sequence", function()
  local trainer = "trainer --model_name_or_path gpt2 --max_steps 2 "
  for _, scenario in ipairs({ "train --batch 2 ", trainer }) do
    local notes, peak = run(scenario .. GPT2, "input_length,output_length\n12,108\n48,432\n")
    t.contains(notes, "column 'input_length' plus column 'output_length'. The longest has 480 ")
    t.equal(peak, select(2, run(scenario .. GPT2, "120\n480\n")), scenario)
  end
end)

t.test("a prompt is added to its completion under any of its usual names", function()
  local _, wanted = run("train " .. GPT2, "120\n480\n")
  for _, header in ipairs({
    "question_len,answer_len",
    "instruction_tokens,output_tokens",
    "context_length,response_length",
    "query_length,response_length",
    "problem_tokens,solution_tokens",
  }) do
    t.equal(select(2, run("train " .. GPT2, header .. "\n12,108\n48,432\n")), wanted, header)
  end
end)

t.test("labels, and a part of the whole length, aren't added", function()
  for _, header in ipairs({ "input_length,label_length", "length,completion_length" }) do
    local notes = run("train " .. GPT2, header .. "\n120,108\n480,432\n")
    t.contains(notes, "The longest has 480 tokens. The model has no use for column '")
  end
end)

t.test("a note says what was read", function()
  t.contains(run("train " .. GPT2, "7\n"), "Read 1 example from ")
  t.contains(
    run("train " .. T5, "id,source,target\n5,12,108\n6,48,32\n"),
    "lengths.csv, column 'source'. The longest has 48 tokens. The longest target, in column "
      .. "'target', has 108."
  )
end)

t.test("a scenario's files are found beside it, from any working folder", function()
  t.write("tokens.txt", "120\n480\n")
  t.write("tiny.json", '{"model_type": "gpt2", "n_layer": 1}')
  t.write("ds.json", '{"zero_optimization": {"stage": 1}}')
  local scenario = t.write(
    "budget.lua",
    [[return {
      extends = "train",
      defaults = { model = "tiny.json", lengths = "tokens.txt", deepspeed = "ds.json", steps = 1 },
      expectations = { { "It fits", measure = "fits" } },
    }]]
  )
  t.contains(t.oomsim({ "check", scenario }).out, "1 passed")
  t.contains(table.concat(t.json({ "run", scenario }).notes), "from " .. t.path("tokens.txt"))
  t.refused(t.oomsim({ "run", scenario, "--lengths", "absent.txt" }), "absent.txt: can't open")
end)
