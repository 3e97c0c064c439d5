-- transformers' generate: greedy or beam search with a key-value cache that grows by a position for
-- each token. The bookkeeping of the beams, a few kilobytes, is left out.
local fail = require("fail")
local masks = require("networks.parts.masks")
local new_cache = require("networks.parts.cache")
local new_pair_cache = require("networks.parts.pair_cache")
local release = require("release")
local sim = require("sim")
local tensor = require("torch.tensor")
local topk = require("torch.ops.topk")
local torch = require("torch")

local searches = {}

local SCOPE = { name = "generate", sites = {} }

---@class Search
---@field network Module
---@field beams integer
---@field cache Cache|PairCache
---@field locals table<string, Tensor|Tensor[]>
local Search = { is_container = true }
Search.__index = Search

local LOCALS = { "ids", "padding", "encoded", "inputs", "outputs", "logits", "scores" }

-- A local of the Python loop keeps its tensor until the next token's replaces it.
function Search:bind(name, value)
  torch.touch(self.locals[name], value)
  self.locals[name] = value
  return value
end

local function copy_for_beams(x, beams)
  local copy = tensor.new("beams", { x:size(0) * beams, select(2, x:size()) }, x.dtype)
  copy.is_all_ones = x.is_all_ones
  torch.touch(x)
  return copy
end

function Search:take_prompt(batch)
  local ids, network = batch.input_ids, self.network
  local padding = self:bind("padding", batch.attention_mask or masks.ones(ids.shape, torch.int64))
  if network.encode then
    self:bind("encoded", network:encode({ input_ids = ids, attention_mask = padding }))
    ids = torch.ones({ ids:size(0), 1 }, torch.int64)
  end
  self:bind("ids", ids)
  for _, name in ipairs({ "ids", "padding", "encoded" }) do
    local is_copied = self.beams > 1
      or name == "encoded" and release.generation_always_copies_states
    if self.locals[name] and is_copied then
      self:bind(name, copy_for_beams(self.locals[name], self.beams))
    end
  end
end

-- A row for each beam of each example.
function Search:rows()
  return self.locals.ids:size(0)
end

function Search:next_inputs()
  local locals, cached = self.locals, self.cache:length()
  local ids = cached == 0 and locals.ids or torch.empty({ self:rows(), 1 }, torch.int64)
  local inputs = { ids, cache = self.cache, attention_mask = locals.padding }
  if locals.encoded then
    inputs.decoder_input_ids, inputs.encoder_states = ids, locals.encoded
  elseif release.generates_with_padding then
    inputs.input_ids, inputs.position_ids = ids, torch.empty(ids.shape, torch.int64)
    inputs.logits_to_keep, inputs[2] =
      release.generates_from_last_logits and 1 or nil, inputs.position_ids
    if locals.padding.is_all_ones and release.generation_drops_ones then
      inputs.attention_mask = nil
    end
  else
    inputs.input_ids, inputs.attention_mask = ids, nil
  end
  return inputs
end

-- A cache that is made of tuples can't change, so every name for one keeps all of it alive: the
-- inputs until the next token's, and the outputs until the next forward has returned.
function Search:cache_as_it_is()
  return not self.updates_in_place and self.cache:entries()
end

function Search:forward()
  local inputs = self:next_inputs()
  self:bind("inputs", { inputs, self:cache_as_it_is() })
  local logits = self.network(inputs).logits
  self:bind("outputs", { logits, self:cache_as_it_is() })
  return logits
end

function Search:best_of(totals)
  topk(totals:view(self:rows() // self.beams, -1), 2 * self.beams)
end

-- Greedy search copies the logits of all positions. The outputs live until the tokens are chosen.
function Search:choose_from_clone(logits)
  local last = self.beams == 1 and logits:clone():select(1) or logits:select(1):clone()
  last = self:bind("logits", last:float())
  if self.beams > 1 then
    self:best_of(self:bind("scores", last:log_softmax(-1)) + 0)
  end
  self:bind("outputs", nil)
end

function Search:choose_tokens(logits)
  if release.generation_clones_logits then
    return self:choose_from_clone(logits)
  end
  logits = logits:select(1)
  if release.generates_from_last_logits then
    local copy = tensor.new("last logits", logits.shape, torch.float32)
    logits = self:bind("logits", copy)
  end
  local scores = self.beams > 1 and self:bind("scores", logits:log_softmax(-1))
  if release.generates_from_last_logits then
    self:bind("outputs", nil)
  end
  if scores then
    local totals = scores + 0
    if release.generates_from_last_logits then
      self:bind("scores", totals)
    end
    self:best_of(totals)
  end
end

function Search:lengthen(name)
  local column = torch.ones({ self:rows(), 1 }, torch.int64)
  local longer = torch.cat({ self.locals[name], column }, -1)
  longer.is_all_ones = self.locals[name].is_all_ones
  self:bind(name, longer)
end

function Search:reorder_cache()
  local tuples = self:cache_as_it_is()
  self.cache:reorder(self.network.keeps_cross_cache, self.is_cache_object)
  torch.touch(tuples)
  if self.network.updates_cache_in_place then -- the outputs see the change, but not the next one
    self.locals.outputs[2] = self.cache:entries()
  end
end

function Search:add_token()
  self:choose_tokens(self:forward())
  self:lengthen("ids")
  if not self.locals.encoded then
    self:lengthen("padding")
  end
  if self.beams > 1 then
    self:reorder_cache()
  end
end

function Search:finish()
  for _, name in ipairs(LOCALS) do
    self:bind(name, nil)
  end
  torch.touch(self.cache)
end

---@param job TrainingJob
---@param batch Batch
---@return Search
function searches.start(job, batch)
  local network = job.network
  if network.task ~= "causal" and not network.encode then
    fail("generation is modelled for causal language models, T5, BART and Pegasus")
  end
  sim.note("Assumes that generation never stops early, and doesn't sample.")
  local is_cache_object = release.cache_layout == "copies" or network.takes_cache_object
  local search = setmetatable({
    network = network,
    beams = job.options.beams,
    cache = network.encode and new_pair_cache() or new_cache(),
    is_cache_object = is_cache_object,
    updates_in_place = is_cache_object or network.updates_cache_in_place,
    locals = {},
  }, Search)
  search:take_prompt(batch)
  return search
end

--- Runs a function as `generate` does: under the job's autocast, and with its name on what is made.
---@param job TrainingJob
---@param body function
function searches.in_region(job, body)
  local outer = tensor.enter(SCOPE)
  if job.autocasts_in_model then
    body()
  else
    torch.autocast(job.autocast, body)
  end
  tensor.enter(outer)
end

return searches
