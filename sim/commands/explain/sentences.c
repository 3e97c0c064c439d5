/* A diagnosis in words: the verdict, what the numbers leave open, and what to try. */
#include <inttypes.h>
#include <string.h>

#include "base/size.h"
#include "commands/explain/report.h"

#define SIZE(bytes) size_text(bytes).text

static bool is_in_phase(const Message *message, const char *phase) {
  return message->origin.phase && strcmp(message->origin.phase, phase) == 0;
}

static void add_too_big(Text *text, const Message *message, const Diagnosis *diagnosis) {
  text_printf(text, "Too big: tensors already take %s", SIZE(diagnosis->account.tensors));
  if (message_gives(message, FIGURE_CAPACITY))
    text_printf(text, " of the GPU's %s", SIZE(message->figures[FIGURE_CAPACITY]));
  else if (message_gives(message, FIGURE_OTHER_ALLOCATIONS) &&
           message_gives(message, FIGURE_ALLOWED))
    text_printf(text, " and other allocations %s of the %s allowed",
                SIZE(message->figures[FIGURE_OTHER_ALLOCATIONS]),
                SIZE(message->figures[FIGURE_ALLOWED]));
  if (message_gives(message, FIGURE_TRIED))
    text_printf(text, ", and %s more was needed", SIZE(message->figures[FIGURE_TRIED]));
  text_add(text, ".\n");
}

static void add_other_process(Text *text, const Diagnosis *diagnosis) {
  if (diagnosis->owner_guessed)
    text_printf(text,
                "Another process, most likely: %s of the GPU's memory is held outside PyTorch.\n",
                SIZE(diagnosis->outside - GREATER(diagnosis->account.context, 0)));
  else
    text_printf(text, "Another process: other processes hold %s of the GPU's memory.\n",
                SIZE(diagnosis->account.other_processes));
}

static void add_absurd(Text *text, const Message *message) {
  text_printf(text, "One tensor is far too large: %s is more than ",
              message_gives(message, FIGURE_TRIED) ? SIZE(message->figures[FIGURE_TRIED]) : "it");
  if (message_gives(message, FIGURE_CAPACITY))
    text_printf(text, "the whole GPU, which has %s.\n", SIZE(message->figures[FIGURE_CAPACITY]));
  else
    text_add(text, "any GPU has.\n");
}

static void add_unknown(Text *text, const Message *message, const Diagnosis *diagnosis) {
  text_add(text, "The message doesn't show the cause: ");
  if (diagnosis->had_room)
    text_printf(text, "%s was refused although %s was free.\n",
                SIZE(message->figures[FIGURE_TRIED]), SIZE(diagnosis->account.free));
  else if (message->clues & CLUE_REJECTED_EARLY)
    text_add(
        text,
        "with throw_on_cudamalloc_oom, PyTorch gives only the size that it tried to allocate.\n");
  else if (message_was_cut_by_pytorch(message))
    text_add(text, "on GPU 0, PyTorch 2.3 ends its own message after the word \"GPU\".\n");
  else if (message->clues & CLUE_ASYNC)
    text_add(text, "cudaMallocAsync doesn't say who holds the rest of the GPU's memory.\n");
  else
    text_add(text, message_has_figures(message) ? "it is cut short.\n" : "it has no figures.\n");
}

static void add_warning(Text *text, const Message *message) {
  text_printf(text, "A warning, not an error: the GPU refused PyTorch %s",
              message_gives(message, FIGURE_TRIED) ? SIZE(message->figures[FIGURE_TRIED])
                                                   : "more memory");
  if (message_gives(message, FIGURE_FREE))
    text_printf(text, ", with %s free", SIZE(message->figures[FIGURE_FREE]));
  text_add(text, ".\n");
}

void explanation_add_verdict(Text *text, const Message *message, const Diagnosis *diagnosis) {
  const Account *account = &diagnosis->account;
  switch (diagnosis->cause) {
  case BLAME_UNKNOWN: add_unknown(text, message, diagnosis); break;
  case BLAME_TOO_BIG: add_too_big(text, message, diagnosis); break;
  case BLAME_OTHER_PROCESS: add_other_process(text, diagnosis); break;
  case BLAME_ABSURD_REQUEST: add_absurd(text, message); break;
  case BLAME_WARNING: add_warning(text, message); break;
  case BLAME_FRAGMENTATION:
    text_printf(text,
                "Fragmentation: %s is reserved but unallocated, in pieces that can't hold the new "
                "tensor.\n",
                SIZE(account->stranded));
    break;
  case BLAME_NON_PYTORCH_MEMORY:
    text_printf(
        text,
        "Memory outside PyTorch: this process holds %s that PyTorch's allocator doesn't manage.\n",
        SIZE(account->context));
    break;
  case BLAME_MEMORY_FRACTION:
    text_printf(text, "A memory fraction: the GPU had %s free, but this process may use only %s.\n",
                SIZE(account->free), SIZE(message->figures[FIGURE_ALLOWED]));
    break;
  case BLAME_OUTSIDE_ALLOCATOR:
    text_add(text, "Not PyTorch's allocator: the GPU's runtime or a library failed to allocate its "
                   "own memory.\n");
    break;
  case BLAME_HOST_MEMORY:
    text_add(text, "Not the GPU: the machine ran out of CPU memory (RAM).\n");
    break;
  case BLAME_OTHER_FRAMEWORK:
    text_add(text, "Not PyTorch: another framework ran out of GPU memory.\n");
    break;
  }
}

static void add_hint_note(Text *text, const Message *message, const Diagnosis *diagnosis) {
  int64_t stranded = diagnosis->account.stranded;
  if (!(message->clues & (CLUE_MAX_SPLIT_HINT | CLUE_EXPANDABLE_HINT)) || stranded == UNSAID ||
      diagnosis->cause == BLAME_FRAGMENTATION)
    return;
  const char *hint =
      message->clues & CLUE_EXPANDABLE_HINT ? "expandable_segments" : "max_split_size_mb";
  int64_t lacking = diagnosis->shortfall;
  if (diagnosis->cause == BLAME_MEMORY_FRACTION)
    lacking = message->figures[FIGURE_RESERVED] + message->figures[FIGURE_TRIED] -
              message->figures[FIGURE_ALLOWED];
  else if (diagnosis->overcommitted && message_gives(message, FIGURE_CAPACITY))
    lacking = GREATER(lacking, message->figures[FIGURE_RESERVED] + message->figures[FIGURE_TRIED] -
                                   message->figures[FIGURE_CAPACITY]);
  if (message->on_windows && message->clues & CLUE_EXPANDABLE_HINT)
    text_add(text, "PyTorch's hint, expandable_segments, does nothing on Windows.\n");
  else if (lacking > 0 && stranded >= lacking)
    text_printf(text,
                "PyTorch's hint, %s, can recover at most %s. That is enough for this allocation, "
                "but maybe not for the next.\n",
                hint, SIZE(stranded));
  else
    text_printf(text, "PyTorch's hint, %s, won't help: it can recover at most %s.\n", hint,
                SIZE(stranded));
}

void explanation_add_notes(Text *text, const Message *message, const Diagnosis *diagnosis) {
  const Account *account = &diagnosis->account;
  add_hint_note(text, message, diagnosis);
  if (diagnosis->cause == BLAME_FRAGMENTATION && account->stranded < diagnosis->shortfall)
    text_add(text, "Ending the fragmentation isn't enough: some memory outside PyTorch has to be "
                   "freed too.\n");
  if (diagnosis->owner_guessed && account->context == UNSAID)
    text_printf(text,
                "That assumes a CUDA context of at most %s. The message can't tell another process "
                "from another library in this one.\n",
                SIZE(usual_context(message->figures[FIGURE_CAPACITY])));
  if (diagnosis->own_pid != UNSAID)
    text_printf(
        text,
        "Process %" PRId64
        " is taken to be this one: in a container, PyTorch lists its own process like any other.\n",
        diagnosis->own_pid);
  if (diagnosis->overcommitted)
    text_add(text, "The figures don't add up, so part of what PyTorch counts isn't on the GPU. "
                   "Windows moves GPU memory to RAM, and some libraries unmap theirs.\n");
  if (message->figures[FIGURE_PRIVATE_POOLS] > 0)
    text_printf(text,
                "Private pools, such as those of CUDA graphs, hold %s. Other tensors can't use the "
                "free memory in them.\n",
                SIZE(message->figures[FIGURE_PRIVATE_POOLS]));
  if (message->backend && strcmp(message->backend, "CUDA") != 0)
    text_printf(text, "This is the %s back end; oomsim simulates CUDA's allocator.\n",
                message->backend);
}

static const char *advice_for_too_big(const Message *message) {
  if (is_in_phase(message, "loading"))
    return "The weights alone don't fit: load them in 16 bits, or in 4 bits with LoRA, or shard or "
           "offload them with ZeRO-3 or FSDP.";
  if (is_in_phase(message, "optimizer"))
    return "The optimizer's state and temporary tensors didn't fit, and a smaller batch does "
           "little for "
           "those. Use a fused optimizer (optim=adamw_torch_fused), shard the state over several "
           "GPUs (ZeRO or FSDP), or offload it. An 8-bit optimizer or LoRA saves more, but changes "
           "what is learned.";
  if (is_in_phase(message, "evaluation"))
    return "Evaluate in smaller batches under torch.no_grad(), and move each batch's outputs off "
           "the GPU (Trainer: eval_accumulation_steps).";
  if (is_in_phase(message, "generation"))
    return "The key-value cache grows with batch, beams and length: lower one of them.";
  if (message->origin.is_in_loss)
    return "The logits didn't fit: they take batch x length x vocabulary, and the loss makes "
           "several copies in fp32. First try a fused loss, which computes them a chunk at a time "
           "(Trainer: use_liger_kernel=True), and then a smaller batch with gradient accumulation.";
  return "Try a smaller batch with gradient accumulation, shorter sequences, mixed precision or "
         "activation "
         "checkpointing. If it fails only after many steps, look for tensors kept from step to "
         "step.";
}

/* No batch has run yet, so the holes come from tensors that the loader made and freed. */
static const char *advice_for_fragmented_loading(const Message *message) {
  if (message->on_windows || !(message->clues & CLUE_SENTENCES) ||
      message->clues & CLUE_EXPANDABLE_IS_ON)
    return "Convert or quantize the weights on the CPU before moving them to the GPU, and delete "
           "any earlier "
           "copy of the model.";
  return "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or convert or quantize the weights "
         "on the CPU before moving them to the GPU.";
}

static const char *advice_for_fragmentation(const Message *message) {
  if (is_in_phase(message, "loading")) return advice_for_fragmented_loading(message);
  if (message->on_windows)
    return "Pad batches to fewer distinct lengths, or run the longest first. On Windows PyTorch "
           "has no expandable segments, and max_split_size_mb may only delay the OOM.";
  if (message->clues & CLUE_EXPANDABLE_IS_ON)
    return "Expandable segments are already on. Pad batches to fewer distinct lengths, or run the "
           "longest first.";
  if (message->clues & CLUE_SENTENCES)
    return "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, or pad batches to fewer distinct "
           "lengths.";
  return "Pad batches to fewer distinct lengths, or run the longest first. PyTorch 2.1 and later "
         "have expandable_segments:True for this; max_split_size_mb (from 1.10) may only delay the "
         "OOM.";
}

static const char *advice_for_unknown(const Message *message, const Diagnosis *diagnosis) {
  if (diagnosis->had_room)
    return "Another process may have freed its memory just then, or a limit applies that PyTorch "
           "doesn't see: a shared GPU's quota, or the RAM under Windows and WSL. Watch nvidia-smi "
           "during a run.";
  if (message->clues & CLUE_ASYNC)
    return "PyTorch's native allocator gives a fuller message: leave out backend:cudaMallocAsync.";
  if (message->clues & CLUE_REJECTED_EARLY)
    return "Leave out throw_on_cudamalloc_oom:True. PyTorch then empties its cache and tries "
           "again, and gives a fuller message if that fails.";
  if (message_was_cut_by_pytorch(message))
    return "For the other figures, use PyTorch 2.4 or later. Or catch the error, call "
           "torch.cuda.memory._dump_snapshot(), and give that file to 'oomsim replay'.";
  return "Give the whole message, which goes on to say what was allocated and what was free.";
}

static const char *advice(const Message *message, const Diagnosis *diagnosis) {
  switch (diagnosis->cause) {
  case BLAME_TOO_BIG: return advice_for_too_big(message);
  case BLAME_FRAGMENTATION: return advice_for_fragmentation(message);
  case BLAME_OTHER_PROCESS:
    return "Look in nvidia-smi for another job, a notebook that is still running, or ranks that "
           "all use this GPU (torch.cuda.set_device, and map_location in torch.load).";
  case BLAME_NON_PYTORCH_MEMORY:
    return "Look for another library in this process that takes GPU memory, such as TensorFlow, "
           "JAX, CuPy or NCCL with many communicators.";
  case BLAME_MEMORY_FRACTION:
    return "Raise or remove the limit: it comes from torch.cuda.set_per_process_memory_fraction, "
           "or from per_process_memory_fraction in the allocator's settings.";
  case BLAME_ABSURD_REQUEST:
    return "No setting helps. Check that tensor's shape: an unintended broadcast, attention over a "
           "very long sequence, or a whole data set as one batch.";
  case BLAME_OUTSIDE_ALLOCATOR:
    return "Such an error gives no figures. Check in nvidia-smi whether the GPU was already full. "
           "If PyTorch's own cache filled it, call torch.cuda.empty_cache() just before the line "
           "that fails.";
  case BLAME_HOST_MEMORY:
    return "Look at the job's RAM limit, its data loader's workers, and what it loads on the CPU.";
  case BLAME_OTHER_FRAMEWORK: return "oomsim explains PyTorch's allocator only.";
  case BLAME_WARNING:
    return "PyTorch then empties its cache and tries again, and raises an OutOfMemoryError only if "
           "that fails too. So the job may have gone on, but the GPU is nearly full, and each "
           "retry makes it wait for the GPU.";
  default: return advice_for_unknown(message, diagnosis);
  }
}

void explanation_add_advice(Text *text, const Message *message, const Diagnosis *diagnosis) {
  text_printf(text, "%s\n", advice(message, diagnosis));
}
