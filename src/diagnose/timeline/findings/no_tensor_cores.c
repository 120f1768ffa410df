#include "diagnose/timeline/findings/busy_evidence.h"

static const char *advice(const struct finding_context *context, enum product_type main)
{
    bool has_bf16 =
        account_gpu(context->account)->capability >= FIRST_TF32_CAPABILITY || context->uses_rocm;
    bool offers_tf32 = has_bf16 && !context->uses_rocm && main == PRODUCT_FP32;
    if (!context->uses_pytorch) {
        return offers_tf32 ? "Allow TF32 (CUBLAS_TF32_TENSOR_OP_MATH), or use 16-bit inputs; check "
                             "accuracy."
                           : "Use 16-bit inputs with FP32 accumulation; check accuracy.";
    }
    return offers_tf32 ? "torch.autocast(\"cuda\", dtype=torch.bfloat16), or for less of the gain "
                         "torch.set_float32_matmul_precision(\"high\") for TF32; check accuracy."
           : has_bf16  ? "torch.autocast(\"cuda\", dtype=torch.bfloat16); check accuracy."
                       : "torch.autocast(\"cuda\", dtype=torch.float16) with a GradScaler; check "
                         "accuracy.";
}

static void describe(const struct finding_context *context, struct finding *finding)
{
    static const char *const types[MAX_DETAILS] = {
        [PRODUCT_FP32] = "FP32 products",
        [PRODUCT_TF32] = "TF32 products",
        [PRODUCT_FP32_ATTENTION] = "FP32 attention",
    };
    const struct event_costs *costs = &context->account->costs;
    enum product_type main = evidence_main_detail(context, WASTE_NO_TENSOR_CORES, 0);
    bool is_plain = costs->by_detail[WASTE_NO_TENSOR_CORES][PRODUCT_FP32].owned_ns * 10 >=
                    costs->by_waste[WASTE_NO_TENSOR_CORES].owned_ns * 9;
    const char *time = evidence_owned_time(context, WASTE_NO_TENSOR_CORES, "kernel", "kernels");
    if (is_plain && !context->uses_rocm) {
        finding->evidence = finding_text(
            context,
            "Matrix and convolution kernels take %s without tensor cores, to judge by their names.",
            time);
    } else {
        finding->title = "Matrix work runs in 32 bits, where 16 would be faster";
        finding->evidence = finding_text(context, "Kernels on 32-bit data take %s: %s.", time,
                                         evidence_details(context, WASTE_NO_TENSOR_CORES, types));
    }
    finding->advice = advice(context, main);
}

const struct rule no_tensor_cores_rule = {
    .id = "no-tensor-cores",
    .kind = RULE_KERNELS,
    .title = "Matrix work runs in FP32, without tensor cores",
    .activity = "matrix work in 32 bits",
    .change = {&bf16_fix, NULL},
    .causes = {NO_CAUSE, NO_CAUSE},
    .waste = WASTE_NO_TENSOR_CORES,
    .describe = describe,
};
