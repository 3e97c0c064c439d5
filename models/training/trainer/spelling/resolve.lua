-- Turns a job's assignments into the values of the scenario's options. From the weakest on, they
-- come from the framework's defaults, the launcher, the job file, the scenario and the flags.
local fail = require("fail")
local flags = require("training.trainer.spelling.flags")
local frameworks = require("training.trainer.frameworks")
local host = require("host")
local Job = require("training.trainer.spelling.job")
local values = require("training.trainer.spelling.values")
local words = require("words")

local resolve = {}

local PATHS = words.set("model_name_or_path deepspeed fsdp_config lengths eval_lengths")
-- The libraries have more choices for these than are modelled.
local OPEN_CHOICES = words.set("optim attn_implementation bnb_4bit_quant_type")
local SCALAR_KINDS = words.set("switch integer number choice")

local function name_of(option)
  return (option[1]:gsub("-", "_"))
end

local function explain_text(job, text, file)
  local reader = job.config_file and job.config_file.name == file and "accelerate"
    or job.dialect.title
  if text:find("${", 1, true) then
    return ("%s doesn't resolve ${...}"):format(reader)
  elseif text:match("^[-+]?[%d.]+[eE][-+]?%d+$") and job.dialect.loader == "pyyaml" then
    return "PyYAML reads this as text; write a point and a sign, as in 1.0e-4"
  end
  return ("it is text, which %s doesn't convert; write it without quotes"):format(reader)
end

-- Says why a value has the wrong type. A tool that takes "false" for true would fail on it too.
local function explain_type(job, option, assignment)
  local value, is_written = assignment.value, assignment.setting.file ~= nil
  if type(value) == "table" and SCALAR_KINDS[option.kind] then
    return "it must be one value, not a list or a mapping"
  elseif type(value) == "boolean" and option.kind == "choice" and is_written then
    return 'YAML reads no and off as false, and yes and on as true; write the word in "quotes"'
  elseif type(value) == "string" and SCALAR_KINDS[option.kind] and option.kind ~= "choice" then
    local is_converted = job.dialect.converts_text or not is_written or value == "unknown"
    return not is_converted and explain_text(job, value, assignment.setting.file)
  end
end

local function text_for(option, assignment)
  local text = values.to_text(assignment.value)
  if option.kind == "switch" and flags.truth(text) ~= nil then
    return tostring(flags.truth(text))
  elseif PATHS[name_of(option)] and type(assignment.value) == "string" then
    return Job.find_path(text, assignment.setting.file)
  end
  return text
end

local function report_value(job, name, assignment, fault)
  local option, setting = job:option(name), assignment.setting
  if
    OPEN_CHOICES[name] and not words.misspelt(values.to_text(assignment.value), option.choices)
  then
    job:report("major", setting)
  elseif name == "world" and assignment.value == "unknown" then
    job:report("wrong", setting, "it doesn't tell the number of GPUs; add --world N")
  else
    job:report("wrong", setting, fault)
  end
end

-- Like flash-attn 2, these kernels keep no matrix of scores. Their scratch may differ.
local function with_nearest_attention(job, assignment)
  local name = values.to_text(assignment.value)
  if name ~= "xformers" and name ~= "flash_attention_3" and not name:match("^kernels.*flash") then
    return assignment
  end
  job:report("minor", assignment.setting, "simulated as flash_attention_2")
  return { value = "flash_attention_2", setting = assignment.setting }
end

local function apply_assignment(job, name, assignment)
  assignment = name == "attn_implementation" and with_nearest_attention(job, assignment)
    or assignment
  local option = job:option(name)
  if not option then
    return values.is_true(assignment.value) and job:report("major", assignment.setting)
  elseif assignment.value == values.NULL then
    job.options[name], job.chosen[name] = nil, "user"
    return
  end
  local value, fault = nil, explain_type(job, option, assignment)
  if not fault then
    value, fault = job.set:try_value(option, text_for(option, assignment))
  end
  if value == nil then
    return report_value(job, name, assignment, fault)
  end
  job.options[name], job.chosen[name] = value, "user"
end

local function assign_own_flag(job, token, option)
  local name, text = name_of(option), table.concat(token.texts, ",")
  local assignment = { value = not token.texts[1] or text }
  assignment.setting = { key = token.key, value = assignment.value, token = token }
  if text == "None" and option.kind ~= "switch" and option.default == nil then
    assignment.value = values.NULL
  elseif option.kind ~= "switch" and not token.texts[1] then
    fail("--%s needs a value", token.key)
  elseif not OPEN_CHOICES[name] then
    job.set:parse_value(option, text_for(option, assignment), token.words[1]:match("[^=]*"))
  end
  local other = job.assignments[name] and job.assignments[name].setting.token
  if not other or other.position < token.position then
    job.assignments[name] = assignment
  end
end

local function check_file(job, name)
  local path, assignment = job.options[name], job.assignments[name]
  if path and assignment and not path:match("^%s*{") and not host.kind(path) then
    local hint = assignment.setting.file
      and " in the working folder, or beside or above the job file; give its path as --%s FILE"
    job:report("wrong", assignment.setting, "there is no such file" .. (hint or ""):format(name))
  end
end

-- Trainer takes the launcher's mixed precision unless it has its own.
local function apply_launcher_precision(job)
  local precision, options = job.launcher_precision, job.options
  local is_open = not options.bf16 and not options.fp16 and job.dialect.name ~= "axolotl"
  if is_open and (precision == "bf16" or precision == "fp16") then
    options[precision], job.chosen[precision] = true, "user"
  end
end

local function apply_framework_defaults(job)
  local defaults = frameworks.defaults(job.options, job)
  for _, name in ipairs(words.sorted_keys(defaults)) do
    if job:option(name) and job.chosen[name] ~= "user" and not job.set.overrides[name] then
      job.options[name] = job.set:parse_value(job:option(name), defaults[name])
      job.chosen[name] = "scenario"
    end
  end
end

---@param job SpeltJob gets `options` and `chosen`
function resolve.options(job)
  job.options, job.chosen = job.set:defaults()
  for name, assignment in pairs(job.assignments) do
    if job.set.overrides[name] and not assignment.setting.token then
      job.assignments[name] = nil
    end
  end
  for _, token in ipairs(job.launch.flags) do
    if job.own_flags[token] then
      assign_own_flag(job, token, job.own_flags[token])
    end
  end
  for _, name in ipairs(words.sorted_keys(job.assignments)) do
    apply_assignment(job, name, job.assignments[name])
  end
  check_file(job, "deepspeed")
  job.options.framework, job.options.job = job.dialect.name, job.file and job.file.name
  for _ = 1, 2 do -- a default may depend on another
    apply_framework_defaults(job)
  end
  apply_launcher_precision(job)
end

return resolve
