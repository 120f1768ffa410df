// Names from cuBLAS, cuDNN and CUTLASS that are fields between underscores. NVIDIA publishes no
// grammar for them, so a field that fits no known pattern is left unread.
#include <stdio.h>

#include "model/names/decode.h"
#include "model/names/words.h"

static bool is_number(struct slice text)
{
    size_t at = 0;
    while (at < text.length && is_digit(text.bytes[at])) {
        at++;
    }
    return at > 0 && at == text.length;
}

static void set_architecture(struct slice number, struct decoded *decoded)
{
    if (!decoded->architecture[0] && number.length >= 2 && number.length <= 4) {
        snprintf(decoded->architecture, sizeof decoded->architecture, "sm%.*s", (int)number.length,
                 number.bytes);
    }
}

static void read_architecture(struct slice field, struct decoded *decoded)
{
    static const char *const generations[][2] = {
        {"maxwell", "50"}, {"pascal", "60"}, {"volta", "70"},
        {"turing", "75"},  {"ampere", "80"}, {"hopper", "90"},
    };
    for (size_t index = 0; index < COUNT_OF(generations); index++) {
        if (slice_is(field, generations[index][0])) {
            set_architecture(slice_of(generations[index][1]), decoded);
        }
    }
    if (slice_starts_with(field, "sm") && field.length > 2 && is_digit(field.bytes[2])) {
        set_architecture((struct slice){field.bytes + 2, field.length - 2}, decoded);
    }
}

// Two letters for the operands, and sometimes a third for the result.
static void read_transposes(struct slice field, struct decoded *decoded)
{
    if (decoded->layout[0] || field.length < 2 || field.length > 3) {
        return;
    }
    for (size_t at = 0; at < field.length; at++) {
        if (!strchr("ntcNTC", field.bytes[at])) {
            return;
        }
    }
    decoded->layout[0] = (char)(field.bytes[0] & ~0x20);
    decoded->layout[1] = (char)(field.bytes[1] & ~0x20);
}

// nvjet_tst_128x256_64x4_2x1_v_bz_coopA_TNT
bool decode_nvjet(struct slice name, struct decoded *decoded)
{
    if (!slice_is(next_field(&name), "nvjet")) {
        return false;
    }
    decoded->library = "cuBLAS";
    decoded->operation = "gemm";
    struct slice types = next_field(&name);
    read_architecture(types, decoded);
    if (decoded->architecture[0]) {
        types = next_field(&name);
    }
    if (is_listed(types, "tst tss")) {
        decoded->type = "bf16";
    } else if (is_listed(types, "hsh hss hhh")) {
        decoded->type = "fp16";
    } else if (slice_starts_with(types, "q")) {
        decoded->type = "fp8";
    }
    read_tile(next_field(&name), "", decoded);
    while (name.length > 0) {
        read_transposes(next_field(&name), decoded);
    }
    return true;
}

// "bf16", or the first of a pair such as "bf16f32".
static const char *type_of(struct slice field)
{
    static const char *const types[][2] = {
        {"bf16", "bf16"}, {"fp16", "fp16"},      {"f16", "fp16"},        {"tf32", "tf32"},
        {"fp32", "fp32"}, {"f32", "fp32"},       {"f64", "fp64"},        {"e4m3", "fp8"},
        {"e5m2", "fp8"},  {"e2m1", "fp4"},       {"int8", "int8"},       {"i8", "int8"},
        {"s8", "int8"},   {"cf32", "complex64"}, {"cf64", "complex128"},
    };
    for (size_t index = 0; index < COUNT_OF(types); index++) {
        size_t length = strlen(types[index][0]);
        // The check for a digit keeps the instructions s884 and i8816 out.
        if (slice_starts_with(field, types[index][0]) &&
            (field.length == length || !is_digit(field.bytes[length]))) {
            return types[index][1];
        }
    }
    return NULL;
}

// Sets the operation if the field ends in one, and gives what precedes it: the "s1688" of
// s1688gemm.
static bool read_operation(struct slice field, struct decoded *decoded, struct slice *instruction)
{
    static const char *const operations[][2] = {
        {"gemm", "gemm"},   {"cudnn", "conv"},  {"fprop", "fprop"},
        {"dgrad", "dgrad"}, {"wgrad", "wgrad"},
    };
    for (size_t index = 0; index < COUNT_OF(operations) && !slice_is(field, "cudnn"); index++) {
        size_t length = strlen(operations[index][0]);
        if (slice_ends_with(field, operations[index][0])) {
            decoded->operation = operations[index][1];
            *instruction = (struct slice){field.bytes, field.length - length};
            return true;
        }
    }
    return false;
}

// A letter is BLAS's for the type. With a shape after it, it is a tensor-core instruction's
// accumulator, and "s" leaves the inputs open.
static const char *type_implied_by(struct slice instruction, const struct decoded *decoded)
{
    static const char *const types[][2] = {
        {"h", "fp16"},       {"d", "fp64"},       {"i", "int8"},        {"c", "complex64"},
        {"gc", "complex64"}, {"z", "complex128"}, {"gz", "complex128"},
    };
    if (slice_is(instruction, "s")) {
        return "fp32";
    }
    if (slice_is(instruction, "s1688") && strcmp(decoded->architecture, "sm75") != 0) {
        return "tf32";
    }
    size_t letters = 0;
    while (letters < instruction.length && is_lower(instruction.bytes[letters])) {
        letters++;
    }
    for (size_t index = 0; index < COUNT_OF(types); index++) {
        if (slice_is((struct slice){instruction.bytes, letters}, types[index][0])) {
            return types[index][1];
        }
    }
    return NULL;
}

static void read_image_layout(struct slice field, struct decoded *decoded)
{
    if (!decoded->layout[0] && slice_starts_with(field, "nhwc")) {
        memcpy(decoded->layout, "NHWC", 5);
    } else if (!decoded->layout[0] && slice_starts_with(field, "nchw")) {
        memcpy(decoded->layout, "NCHW", 5);
    }
}

// Gives the input type that the fields after the operation state, or null.
static const char *read_details(struct slice fields, struct decoded *decoded)
{
    bool is_gemm = strcmp(decoded->operation, "gemm") == 0;
    const char *type = NULL;
    while (fields.length > 0) {
        struct slice field = next_field(&fields);
        // f32f32_tf32f32 is FP32 data multiplied as TF32.
        if (!type || (strcmp(type, "fp32") == 0 && slice_starts_with(field, "tf32"))) {
            type = type_of(field);
        }
        read_tile(field, "", decoded);
        read_tile(field, "tilesize", decoded);
        if (is_gemm) {
            read_transposes(field, decoded);
        } else {
            read_image_layout(field, decoded);
        }
        decoded->lacks_tensor_cores |= slice_is(field, "ffma");
    }
    return type;
}

static bool has_library_prefix(struct slice name)
{
    struct slice field = next_field(&name);
    for (int skipped = 0; skipped < 2 && is_listed(field, "cudnn infer train trt"); skipped++) {
        field = next_field(&name);
    }
    return is_listed(field, "maxwell pascal volta turing ampere hopper") ||
           (slice_starts_with(field, "sm") && slice_starts_with(name, "xmma_"));
}

// ampere_bf16_s16816gemm_bf16_256x128_ldg8_tn, cutlass_80_simt_sgemm_128x32_8x5_nn_align1,
// sm80_xmma_fprop_implicit_gemm_tf32f32_tf32f32_f32_nhwckrsc_nhwc_tilesize128x128x16
bool decode_nvidia_fields(struct slice name, struct decoded *decoded)
{
    bool is_cutlass = slice_starts_with(name, "cutlass");
    bool is_old_cublas = slice_starts_with(name, "sgemm_largek_lds") ||
                         slice_starts_with(name, "sgemm_32x32x32_") ||
                         slice_starts_with(name, "sgemm_128x128x8_");
    if (!is_cutlass && !is_old_cublas && !has_library_prefix(name)) {
        return false;
    }
    bool says_cuda_cores = !is_cutlass;
    const char *result_type = NULL;
    struct slice instruction = {"", 0};
    struct slice rest = name;
    while (rest.length > 0) {
        struct slice field = next_field(&rest);
        if (read_operation(field, decoded, &instruction)) {
            break;
        }
        read_architecture(field, decoded);
        if (is_cutlass && is_number(field)) {
            set_architecture(field, decoded);
        }
        says_cuda_cores |= slice_is(field, "simt");
        result_type = result_type ? result_type : type_of(field);
    }
    if (!decoded->operation) {
        return false;
    }
    const char *input_type = read_details(rest, decoded);
    if (!decoded->tile[0] && !is_old_cublas) {
        return false; // somebody's own cutlass_fp8_gemm
    }
    const char *implied = type_implied_by(instruction, decoded);
    // volta_fp16_sgemm computes in FP32 on FP16 data.
    bool stores_less = result_type && slice_is(instruction, "s");
    decoded->type = input_type ? input_type : stores_less ? result_type : implied;
    if (slice_contains(instruction, "tf32")) {
        decoded->type = "tf32";
    }
    if (slice_contains(name, "_winograd_")) {
        decoded->operation = "winograd";
    }
    decoded->lacks_tensor_cores |= says_cuda_cores && slice_is(instruction, "s");
    if (is_cutlass) {
        decoded->library = "CUTLASS";
    } else if (slice_contains(name, "trt")) {
        decoded->library = "TensorRT";
    } else {
        bool is_cudnn = slice_contains(name, "cudnn") || strcmp(decoded->operation, "gemm") != 0;
        decoded->library = is_cudnn ? "cuDNN" : "cuBLAS";
    }
    return true;
}
