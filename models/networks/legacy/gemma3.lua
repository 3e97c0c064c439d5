-- Gemma3ForConditionalGeneration in transformers 4.57. It has a loss of its own, which returns the
-- logits in fp32 and copies those of the tokens that aren't padding.
local flash_batch = require("networks.parts.flash_batch")
local losses = require("networks.parts.losses")
local sim = require("sim")
local torch = require("torch")

local hold = torch.hold

local function without_padding(x, padding)
  local dropped = flash_batch.padding_tokens
  if not dropped then
    sim.note("Assumes almost no padding for Gemma 3's loss to drop, which is its worst case.")
  end
  local is_token = padding:slice(1, 1):ne(0)
  local places = is_token:nonzero(math.max(is_token:numel() - (dropped or 0), 0)):select(1)
  return x:index(places, places)
end

local function loss_and_logits(_, logits, batch)
  logits = hold(losses.upcast(logits))
  local padding = batch.attention_mask
  if not padding then
    return losses.shifted(logits, batch.labels), logits
  end
  local kept = hold(without_padding(logits:slice(-2, 0, -1), padding))
  return losses.per_token(kept, without_padding(batch.labels:slice(1, 1), padding)), logits
end

return function(classes)
  classes.architecture.attentions = { "sdpa", "eager", "flash" }
  classes.CausalLM.loss_and_logits, classes.CausalLM.accepts_loss_kwargs = loss_and_logits, false
end
