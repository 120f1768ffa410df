// What the job runs on and what it already does, so that advice starts from there. A flag that is
// clear means that the profile does not show it.
#pragma once

#include "index/analysis.h"

enum vendor {
    VENDOR_UNKNOWN,
    VENDOR_NVIDIA,
    VENDOR_AMD,
    VENDOR_OTHER,
};

enum framework {
    FRAMEWORK_NONE,
    FRAMEWORK_PYTORCH,
    FRAMEWORK_JAX, // or anything else that runs on XLA
    FRAMEWORK_TENSORFLOW,
};

enum server {
    SERVER_NONE,
    SERVER_VLLM,
    SERVER_SGLANG,
};

struct practices {
    enum vendor vendor;
    enum framework framework;
    enum server server;

    bool trains;
    bool compiles_some; // some kernels come from torch.compile or XLA
    bool is_compiled;   // most of those that a compiler could generate do
    bool graphs_some;   // some kernels are replayed from graphs

    bool has_fused_optimizer;

    bool pins_uploads; // most uploaded bytes come from pinned memory
    bool has_loader_workers;
    bool is_allocator_off; // PyTorch takes each tensor from the driver
};

// Built on first use. Never null: a shortage shows in the analysis's arena.
const struct practices *analysis_practices(struct analysis *analysis);

// Whether the name of any range, operator or frame contains `part`.
bool trace_names_range(const struct trace *trace, const char *part);
