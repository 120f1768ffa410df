#include "model/names/parts.h"

#include "model/names/words.h"

enum {
    // An operation is named early; the rest of a long name repeats it among types.
    MAX_IDENTIFIERS_SEARCHED = 64
};

static bool is_identifier_byte(char character)
{
    return is_alphanumeric(character) || character == '_';
}

struct slice next_identifier(struct slice *rest)
{
    const char *end = rest->bytes + rest->length;
    const char *start = rest->bytes;
    while (start < end && !is_identifier_byte(*start)) {
        start++;
    }
    const char *cursor = start;
    while (cursor < end && is_identifier_byte(*cursor)) {
        cursor++;
    }
    *rest = slice_between(cursor, end);
    return slice_between(start, cursor);
}

static size_t anonymous_namespace_length(const char *text)
{
    static const char *const spellings[] = {"(anonymous namespace)", "<unnamed>", "{anonymous}"};
    for (size_t index = 0; index < COUNT_OF(spellings); index++) {
        if (*text == spellings[index][0] && starts_with(text, spellings[index])) {
            return strlen(spellings[index]);
        }
    }
    return 0;
}

// The > that closes the < at `open`, or the terminator. Within parentheses they are comparisons.
static const char *closing_angle(const char *open)
{
    size_t angles = 0;
    size_t parentheses = 0;
    for (; *open; open++) {
        if (*open == '(') {
            parentheses++;
        } else if (parentheses > 0) {
            parentheses -= *open == ')';
        } else if (*open == '<') {
            angles++;
        } else if (*open == '>' && --angles == 0) {
            break;
        }
    }
    return open;
}

static bool is_return_type(struct slice last_component)
{
    return is_listed(last_component, "void type enable_if_t __global__ static");
}

static struct name_parts split(const char *name)
{
    const char *scope = name + strspn(name, " ");
    const char *function = scope;
    const char *cursor = scope;
    struct slice arguments = {"", 0};
    const char *function_end = NULL; // set once template arguments have ended the function
    while (*cursor) {
        struct slice component = slice_between(function, function_end ? function_end : cursor);
        size_t anonymous = anonymous_namespace_length(cursor);
        bool ends_return_type = *cursor == ' ' && is_return_type(component);
        if (anonymous > 0) {
            cursor += anonymous;
        } else if (ends_return_type || (cursor[0] == ':' && cursor[1] == ':')) {
            function = cursor += ends_return_type ? 1 : 2;
            scope = ends_return_type ? function : scope;
            function_end = NULL;
            arguments = slice_of("");
        } else if (*cursor == '(' || *cursor == '[' || function_end) {
            break;
        } else if (*cursor == '<') {
            const char *close = closing_angle(cursor);
            function_end = cursor;
            arguments = slice_between(cursor + 1, close);
            cursor = *close ? close + 1 : close;
        } else {
            cursor++;
        }
    }
    struct slice last = slice_between(function, function_end ? function_end : cursor);
    while (last.length > 0 && last.bytes[last.length - 1] == ' ') {
        last.length--;
    }
    return (struct name_parts){
        .scope = slice_without_suffix(slice_between(scope, function), "::"),
        .function = slice_without_suffix(last, ".kd"),
        .arguments = arguments,
        .operation = {"", 0},
    };
}

static enum wrapper wrapper_of(struct slice function)
{
    if (slice_contains(function, "elementwise_kernel") ||
        slice_contains(function, "elementwise_grid_stride_kernel") ||
        is_listed(function, "k_bin_bcast unary_op_kernel unary_gated_op_kernel")) {
        return WRAPPER_ELEMENTWISE;
    }
    if (slice_is(function, "reduce_kernel")) {
        return WRAPPER_REDUCE;
    }
    if (slice_starts_with(function, "multi_tensor_apply")) {
        return WRAPPER_MULTI_TENSOR;
    }
    return is_listed(function, "Kernel Kernel2 kernel device_kernel kentry trampoline_kernel "
                               "_kernel_agent static_kernel cuda_parallel_launch_local_memory "
                               "cuda_parallel_launch_constant_memory")
               ? WRAPPER_LAUNCHER
               : WRAPPER_NONE;
}

// Types, and the adapters that stand between a wrapper and its operation.
static bool is_plumbing(struct slice identifier)
{
    static const char *const prefixes[] = {
        "gpu_kernel",    "gpu_index_kernel", "TensorList", "FusedOptimizerTensorList",
        "TensorIter",    "Float8_",          "__nv_",      "__hip_",
        "enable_sm",     "_cuda_scatter",    "BinaryOp",   "UnaryOp",
        "PointwiseOp",   "TernaryOp",        "policy_",    "OffsetCalc",
        "TrivialOffset", "LoadWith",         "StoreWith",
    };
    for (size_t index = 0; index < COUNT_OF(prefixes); index++) {
        if (slice_starts_with(identifier, prefixes[index])) {
            return true;
        }
    }
    // Nsight writes T1 for a template parameter.
    bool is_parameter =
        identifier.length > 1 && identifier.bytes[0] == 'T' && is_digit(identifier.bytes[1]);
    return is_parameter || is_digit(identifier.bytes[0]) ||
           is_listed(identifier,
                     "void bool char short int long unsigned signed float double const true false "
                     "anonymous namespace unnamed lambda instance operator Half BFloat16 __half "
                     "half hip_bfloat16 bfloat16_t half_t complex array Array OpaqueType "
                     "AUnaryFunctor BUnaryFunctor BinaryFunctor ReduceOp func_wrapper_t "
                     "ParallelForAgent ParallelFor functor");
}

static struct slice find_operation(struct slice arguments)
{
    struct slice rest = arguments;
    for (size_t seen = 0; seen < MAX_IDENTIFIERS_SEARCHED; seen++) {
        struct slice identifier = next_identifier(&rest);
        if (identifier.length == 0) {
            break;
        }
        // Thrust names an operation by its namespace: __fill::functor.
        bool is_scope = slice_starts_with(rest, "::") && !slice_starts_with(rest, "::functor<");
        bool is_cast = slice_starts_with(rest, ")");
        if (!is_scope && !is_cast && !is_plumbing(identifier)) {
            identifier.length += slice_is(rest, "...") ? rest.length : 0;
            return identifier;
        }
    }
    return slice_of("");
}

struct name_parts name_parts_of(const char *name)
{
    struct name_parts parts = split(name);
    // cuBLAS's gemvx::kernel is no launcher: its arguments are only types and sizes.
    if (!slice_contains(parts.arguments, "cublasGemv")) {
        parts.wrapper = wrapper_of(parts.function);
    }
    if (parts.wrapper != WRAPPER_NONE) {
        parts.operation = find_operation(parts.arguments);
    }
    return parts;
}
