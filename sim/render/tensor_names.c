#include "render/tensor_names.h"

#include <ctype.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"

/* The ops below also make a loss, a count or a sum for each row, which are far smaller. */
#define SMALLEST_NAMED MIB

typedef enum {
  ANYWHERE,
  IN_ATTENTION,
  IN_OWN_SOFTMAX, /* a Python function of that name, which attention calls */
  IN_LM_HEAD,
  IN_LM_LOSS, /* transformers' functions for the loss of a language model */
  IN_UPCAST,  /* accelerate's function that converts a model's outputs */
  OUTSIDE_ATTENTION,
} Place;

/* A label lists the autograd node and the operators, the outermost first. A rule applies if the
 * label has one of `ops`, and, where they are given, ends in one of `last`. */
static const struct {
  const char *ops, *last;
  Place place;
  TensorName name;
} RULES[] = {
    {"cross_entropy_loss log_softmax log_softmax_int",
     "log_softmax log_softmax_int _log_softmax",
     OUTSIDE_ATTENTION,
     {"the log-softmax of the logits", TENSOR_LOGITS}},
    {"cross_entropy_loss",
     NULL,
     ANYWHERE,
     {"a copy of the logits inside cross entropy", TENSOR_LOGITS}},
    {"NllLossBackward NllLossBackward0",
     NULL,
     ANYWHERE,
     {"the gradient of the log-softmax of the logits", TENSOR_LOGITS}},
    {"LogSoftmaxBackward LogSoftmaxBackward0",
     "LogSoftmaxBackward LogSoftmaxBackward0 _log_softmax_backward_data",
     OUTSIDE_ATTENTION,
     {"the gradient of the logits", TENSOR_LOGITS}},
    {"to_dtype", "to_dtype", IN_LM_LOSS, {"the fp32 copy of the logits", TENSOR_LOGITS}},
    {"to_dtype", "to_dtype", IN_UPCAST, {"the fp32 copy of the model's output", TENSOR_OTHER}},
    {"linear", "linear matmul mm addmm", IN_LM_HEAD, {"the logits", TENSOR_LOGITS}},
    {"softmax softmax_int _softmax _safe_softmax",
     NULL,
     IN_ATTENTION,
     {"attention scores, in the softmax", TENSOR_ATTENTION}},
    {"SoftmaxBackward SoftmaxBackward0",
     NULL,
     IN_ATTENTION,
     {"the gradient of attention scores", TENSOR_ATTENTION}},
    {"exp sub_Tensor div_Tensor",
     NULL,
     IN_OWN_SOFTMAX,
     {"attention scores, in a hand-written softmax", TENSOR_ATTENTION}},
};

static bool is_listed(const char *list, const char *word, size_t length) {
  for (size_t size; *list; list += size + (list[size] == ' ')) {
    size = strcspn(list, " ");
    if (size == length && strncmp(list, word, length) == 0) return true;
  }
  return false;
}

/* A snapshot's label is as in "MulBackward0/aten::mul at library.py:3 (f)". */
static bool label_matches(const char *label, const char *ops, const char *last) {
  bool has_op = false;
  for (size_t length;; label += length + 1) {
    if (starts_with(label, "aten::")) label += strlen("aten::");
    length = strcspn(label, "/ ");
    has_op |= is_listed(ops, label, length);
    if (label[length] != '/') return has_op && (!last || is_listed(last, label, length));
  }
}

static bool mentions(const char *name, const char *word) {
  for (; *name; name++) {
    size_t same = 0;
    while (word[same] && tolower((unsigned char)name[same]) == word[same]) same++;
    if (!word[same]) return true;
  }
  return false;
}

static bool names_attention(const char *name) {
  return mentions(name, "attention") || mentions(name, "attn");
}

/* The function so many calls out from the line that made the tensor, or "". */
static const char *function_at(const Sites *sites, Site site, int outward) {
  uint32_t call = site.stack;
  for (; call && outward; outward--) call = calls_get(&sites->calls, call)->caller;
  return call ? calls_get(&sites->calls, call)->function : "";
}

/* The module's own name, without its parents'. A snapshot has a source line in its place. */
static const char *own_module(Site site) {
  const char *dot = strrchr(site.module, '.');
  return strchr(site.module, ':') ? "" : dot ? dot + 1 : site.module;
}

static bool is_in_attention(const Sites *sites, Site site, int outward) {
  return names_attention(own_module(site)) || ends_with(site.module, "attention.self") ||
         names_attention(function_at(sites, site, outward));
}

static bool is_at(const Sites *sites, Site site, Place place) {
  const char *function = function_at(sites, site, 0);
  switch (place) {
  case IN_ATTENTION: return is_in_attention(sites, site, mentions(function, "softmax"));
  case OUTSIDE_ATTENTION: return !is_in_attention(sites, site, 0);
  case IN_OWN_SOFTMAX: return mentions(function, "softmax") && is_in_attention(sites, site, 1);
  case IN_LM_HEAD: return strcmp(own_module(site), "lm_head") == 0;
  case IN_LM_LOSS: return is_listed("ForCausalLMLoss ForMaskedLMLoss", function, strlen(function));
  case IN_UPCAST: return strcmp(function, "_convert_to_fp32") == 0;
  default: return true;
  }
}

TensorName tensor_name(const Sites *sites, uint32_t number, Category category, int64_t size) {
  Site site = sites_get(sites, number);
  if (*site.tensor)
    return (TensorName){site.tensor,
                        mentions(site.tensor, "logits") ? TENSOR_LOGITS : TENSOR_OTHER};
  if (category >= CATEGORY_ACTIVATIONS && size >= SMALLEST_NAMED)
    for (size_t i = 0; i < COUNT_OF(RULES); i++)
      if (label_matches(site.op, RULES[i].ops, RULES[i].last) && is_at(sites, site, RULES[i].place))
        return RULES[i].name;
  return (TensorName){"", TENSOR_OTHER};
}
