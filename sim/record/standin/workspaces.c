/* The sizes that a real library chooses once it has seen the device. Each is an assumption that the
 * result names when it is used, and that --workspace NAME=SIZE replaces. */
#include "standin.h"

static const struct {
  const char *subject, *estimate;
} WORKSPACES[] = {
    [WORKSPACE_CONVOLUTION] =
        {"cuDNN's workspace for a convolution",
         "a channels-last copy of its input, weight and output where tensor cores need "
         "one (PyTorch does without if that doesn't fit)"},
    [WORKSPACE_ATTENTION] = {"cuDNN's workspace for attention",
                             "the buffers in which the backward pass adds up gradients"},
    [WORKSPACE_RNN] = {"cuDNN's workspace for an RNN", "one layer's gates for every token"},
    [WORKSPACE_RNN_RESERVE] = {"What cuDNN keeps for an RNN's backward pass",
                               "every layer's gates, state and output for every token"},
    [WORKSPACE_RNN_DROPOUT] = {"cuDNN's random state for an RNN's dropout",
                               "one generator for each thread that the GPU can run"},
    [WORKSPACE_BATCH_NORM] = {"cuDNN's workspace for batch norm", "nothing"},
    [WORKSPACE_CTC] = {"cuDNN's workspace for the CTC loss", "the size of the probabilities"},
    [WORKSPACE_FFT] = {"cuFFT's workspace", "the size of the complex signals"},
    [WORKSPACE_SOLVER] = {"cuSOLVER's workspace", "the size of the matrix"},
    [WORKSPACE_SPARSE] = {"cuSPARSE's workspace", "nothing"},
};

uint64_t assumed_bytes(Workspace workspace, uint64_t estimate) {
  const char *subject = WORKSPACES[workspace].subject, *option = workspace_name((int)workspace);
  char variable[32];
  snprintf(variable, sizeof variable, WORKSPACE_VARIABLE, (int)workspace);
  uint64_t set = setting(variable, UINT64_MAX);
  if (set == UINT64_MAX) {
    note("%s is assumed to be %s. --workspace %s=SIZE sets it.", subject,
         WORKSPACES[workspace].estimate, option);
    return estimate;
  }
  note("%s is %lu bytes, as --workspace %s says.", subject, set, option);
  return set;
}
