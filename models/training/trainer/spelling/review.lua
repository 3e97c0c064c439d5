-- Decides what a job's findings mean: it refuses the job, or gives the notes for its result.
local classify = require("training.trainer.spelling.classify")
local dialects = require("training.trainer.spelling.dialects")
local fail = require("fail")
local record_command = require("training.trainer.spelling.record_command")
local values = require("training.trainer.spelling.values")
local words = require("words")

local review = {}

local LONGEST_VALUE, MOST_NAMED = 60, 5
local TRAINING_ACTIONS = words.set("train sft dpo")
-- The tools pass None on for these keys, and don't put the default in its place.
local NEED_A_VALUE = words.set([[model_name_or_path base_model cutoff_len sequence_len
  per_device_train_batch_size micro_batch_size gradient_accumulation_steps optim optimizer stage
  finetuning_type]])
local NEED_A_VALUE_WITH_LORA = words.set("lora_r lora_rank lora_target")

local function shown(setting)
  local value = setting.value
  local text = type(value) == "string" and value or values.to_json(value)
  if #text > LONGEST_VALUE then
    text = text:sub(1, utf8.offset(text, 0, LONGEST_VALUE) - 1) .. "..."
  end
  if setting.file then
    return ("%s: %s"):format(setting.key, text)
  elseif setting.token then
    return "--" .. setting.key .. (value == true and "" or " " .. text)
  end
  return value == true and setting.key or ("%s=%s"):format(setting.key, text)
end

local function place_of(setting)
  local line = setting.line and ("line %d: "):format(setting.line) or ""
  return setting.file and ("%s: %s"):format(setting.file, line) or ""
end

local function of_kind(job, kind)
  local found, seen = {}, {}
  for _, finding in ipairs(job.findings) do
    if finding.kind == kind and not seen[finding.setting] then
      found[#found + 1], seen[finding.setting] = finding, true
    end
  end
  return found
end

-- A script may have flags of its own, but those that were meant for oomsim mustn't pass for them.
local function check_unknown_flag(job, setting)
  local typed = setting.token.words[1]:match("^%-%-([^=]*)")
  if not typed then
    return
  elseif not typed:find("_") and not job.launch.program then
    job.set:find(typed)
  end
  for _, name in ipairs(words.sorted_keys(job.set.by_name)) do
    if #typed > 4 and name:gsub("-", "_"):sub(1, #typed) == setting.key then
      fail("unknown option '--%s'; did you mean '--%s'?", typed, name:gsub("-", "_"))
    end
  end
end

-- Such a key matters to memory, so a script's own flag of that name isn't let through either.
local function check_other_tools(job, setting)
  for _, name in ipairs(dialects.NAMES) do
    local other = dialects.get(name)
    local rule = other.rules[setting.key]
    if rule and rule ~= true then
      local advice = type(rule) == "string" and setting.token and (", or give --" .. rule) or ""
      local reason = "%s%s is a key of %s, and this job is read as %s; --framework sets that%s"
      fail(reason, place_of(setting), setting.key, other.title, job.dialect.title, advice)
    end
  end
end

local function check_unknown(job, finding)
  local setting = finding.setting
  if job.dialect.name == "transformers" or setting.token then
    check_other_tools(job, setting)
  end
  if finding.meant and setting.token then
    fail("unknown option '--%s'; did you mean '--%s'?", setting.key, finding.meant)
  elseif finding.meant then
    fail(
      "%sthere is no key '%s'; did you mean '%s'?",
      place_of(setting),
      setting.key,
      finding.meant
    )
  elseif setting.token then
    check_unknown_flag(job, setting)
  end
end

-- Any YAML or JSON file would otherwise pass for TrainingArguments with keys of its own.
local function check_is_job_file(job)
  local known, unknown = 0, {}
  for _, key in ipairs(job.keys) do
    if job.settings[key].file and classify.knows(job.dialect, key, job) then
      known = known + 1
    elseif job.settings[key].file then
      unknown[#unknown + 1] = job.settings[key]
    end
  end
  if #unknown > known then
    local sentence =
      "%s%s isn't a key of %s, nor are most of the others. Is this a training job's file?"
    fail(sentence, place_of(unknown[1]), unknown[1].key, job.dialect.title)
  end
end

--- Refuses what no tool would take: a misspelt key, or a value of the wrong kind.
---@param job SpeltJob
function review.check_input(job)
  local action = job.launch.action
  if action and not TRAINING_ACTIONS[action] then
    local sentence = "%s %s isn't modelled. This runs the real tool:\n  %s"
    fail(sentence, job.launch.program, action, record_command(job))
  end
  for _, finding in ipairs(of_kind(job, "unknown")) do
    check_unknown(job, finding)
  end
  for _, finding in ipairs(of_kind(job, "wrong")) do
    fail("%s%s: %s", place_of(finding.setting), shown(finding.setting), finding.reason)
  end
  check_is_job_file(job)
end

local function refuse(job, reasons)
  local offer = "This runs the real libraries, without a GPU, and gives the answer:"
  fail("%s\n%s\n  %s", table.concat(reasons, "\n"), offer, record_command(job))
end

local function reasons_to_refuse(job)
  local reasons, majors = {}, of_kind(job, "major")
  for i = 1, math.min(#majors, MOST_NAMED) do
    local setting = majors[i].setting
    local why = majors[i].reason or "it would change the memory use a lot"
    reasons[i] = ("%s%s isn't modelled; %s."):format(place_of(setting), shown(setting), why)
  end
  reasons[#reasons + 1] = require("training.trainer.translate").why_no_network(job.options)
  return reasons
end

local function list_of(findings, spell)
  local items = {}
  for i, finding in ipairs(findings) do
    local details = { finding.setting.line and "line " .. finding.setting.line }
    details[#details + 1] = finding.reason
    items[i] = spell(finding.setting)
      .. (details[1] and " (" .. table.concat(details, ", ") .. ")" or "")
  end
  return table.concat(items, ", ")
end

-- The value of an unknown key isn't shown, since it may be a secret.
local function key_alone(setting)
  return (setting.token and "--" or "") .. setting.key
end

local function lacks_needed_value(job, setting)
  local key = setting.key
  local is_needed = NEED_A_VALUE[key] or NEED_A_VALUE_WITH_LORA[key] and job.options.use_peft
  local rule = is_needed and job:is_null(key) and classify.find(job.dialect, key, job)
  return rule and job.chosen[rule] ~= "user"
end

local function add_key_warnings(warnings, job, setting)
  if setting.replaces and classify.find(job.dialect, setting.key, job) then
    local sentence = "%s sets %s in lines %d and %d; the later one counts."
    table.insert(
      warnings,
      sentence:format(setting.file, setting.key, setting.replaces, setting.line)
    )
  end
  if setting.line and lacks_needed_value(job, setting) then
    local sentence = "%s gives %s no value in line %d. Its default is assumed, but the real job "
      .. "may fail."
    table.insert(warnings, sentence:format(setting.file, setting.key, setting.line))
  end
end

local function warnings_of(job)
  local warnings, minors, unknowns = {}, of_kind(job, "minor"), {}
  for _, finding in ipairs(of_kind(job, "unknown")) do
    if finding.setting.value ~= values.NULL then
      table.insert(unknowns, finding)
    end
  end
  if minors[1] then
    warnings[1] = ("Not modelled, so the real job may need more or less: %s."):format(
      list_of(minors, shown)
    )
  end
  if unknowns[1] then
    local sentence = "Unknown to oomsim, and assumed not to affect memory: %s."
    warnings[#warnings + 1] = sentence:format(list_of(unknowns, key_alone))
  end
  local is_typed = job.assignments.lora_r and not job.assignments.use_peft
  if is_typed and not job.options.use_peft and job.dialect.name ~= "axolotl" then
    warnings[#warnings + 1] = "lora_r is set without use_peft, so all the weights are trained."
  end
  for _, key in ipairs(job.keys) do
    add_key_warnings(warnings, job, job.settings[key])
  end
  return warnings
end

local function notes_of(job)
  local notes, options = table.move(job.notes, 1, #job.notes, 1, {}), job.options
  local is_pasted = job.file or job.launch.program or job.ds_config or job.config_file
  if job.is_detected then
    local kind = job.dialect.name == "trl" and not options.dpo and " for SFT" or ""
    local sentence = "Reads %s as a config for %s%s; --framework sets that."
    notes[#notes + 1] = sentence:format(job.file.name, job.dialect.title, kind)
  end
  if is_pasted and not job.chosen.model_name_or_path then
    local sentence = "Assumes the model is %s; --model_name_or_path sets it."
    notes[#notes + 1] = sentence:format(options.model_name_or_path)
  end
  if is_pasted and not job.chosen.world then
    notes[#notes + 1] = "Assumes one GPU; --world sets the number."
  end
  if job.chosen.alloc_conf == "scenario" and not job.set.overrides.alloc_conf then
    local sentence = "%s sets the allocator to %s; --alloc-conf overrides that."
    notes[#notes + 1] = sentence:format(job.dialect.title, options.alloc_conf)
  end
  return notes
end

--- For a simulation. It refuses a job that has anything unmodelled of much weight.
---@param job SpeltJob
---@return string[] warnings for the result's first lines
---@return string[] notes
function review.for_simulation(job)
  review.check_input(job)
  local reasons = reasons_to_refuse(job)
  if reasons[1] then
    refuse(job, reasons)
  end
  return warnings_of(job), notes_of(job)
end

--- For `oomsim record trainer`, which runs Trainer itself and no tool around it.
---@param job SpeltJob
---@return { key: string, json: string, must_pass: boolean }[] unmodelled for TrainingArguments
function review.for_recording(job)
  review.check_input(job)
  if job.dialect.command then
    refuse(job, { ("record trainer runs Trainer alone, without %s."):format(job.dialect.title) })
  end
  local passed_on = {}
  for i, finding in ipairs(job.findings) do
    local key, json = finding.setting.key, values.to_json(finding.setting.value)
    passed_on[i] = { key = key, json = json, must_pass = finding.kind == "major" }
  end
  return passed_on
end

return review
