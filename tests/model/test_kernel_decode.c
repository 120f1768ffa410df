#include "model/kernel_class.h"
#include "model/kernel_name.h"
#include "support/unit.h"

static const struct {
    const char *name;
    const char *facts;
    bool lacks_tensor_cores;
} CASES[] = {
    {"Cijk_Alik_Bljk_BBS_BH_Bias_MT64x32x128_MI16x16x1_ISA90a_WG16_4_4",
     "Tensile bf16 TN 64x32x128 gfx90a", false},
    {"Cijk_Ailk_Bjlk_SB_MT128x64x16_MI32x32x2x1_ISA942", "Tensile fp32 NT 128x64x16 gfx942", false},
    {"Cijk_Ailk_Bljk_S_MX_B_MT32x32x32_ISA942", "Tensile xf32 NN 32x32x32 gfx942", false},
    {"Custom_Cijk_Alik_Bjlk_F8BS_BH_MT256x256x128_ISA1201.kd", "Tensile fp8 TT 256x256x128 gfx1201",
     false},
    {"Cijk_AlikC_Bljk_ZB_MT16x16x8_ISA000", "Tensile complex128 CN 16x16x8 -", false},
    {"Cijk_SS_BiasS_PostGSU4_VW1", "Tensile - - - -", false},
    {"igemm_wrw_gtcx2_nhwc_fp16_bx0_bt64x32x32_wt16x16x16", "MIOpen fp16 NHWC 64x32x32 -", false},
    {"nvjet_sm90_hsh_128x256_64x4_2x1_v_bz_coopA_NTN", "cuBLAS fp16 NT 128x256 sm90", false},
    {"nvjet_tst_64x8_64x16_4x1_v_bz_TNT", "cuBLAS bf16 TN 64x8 -", false},
    {"volta_sgemm_128x32_sliced1x4_nt", "cuBLAS fp32 NT 128x32 sm70", true},
    {"sgemm_32x32x32_NT_vec", "cuBLAS fp32 NT 32x32x32 -", true},
    {"volta_dgemm_64x64_nn", "cuBLAS fp64 NN 64x64 sm70", false},
    {"volta_fp16_sgemm_fp16_128x64_tn", "cuBLAS fp16 TN 128x64 sm70", false},
    {"volta_fp16_s884gemm_fp16_128x128_ldg8_f2f_nn", "cuBLAS fp16 NN 128x128 sm70", false},
    {"turing_h1688gemm_256x64_ldg8_tn", "cuBLAS fp16 TN 256x64 sm75", false},
    {"ampere_s1688gemm_128x128_nn", "cuBLAS tf32 NN 128x128 sm80", false},
    {"ampere_cgemm_64x32_tn", "cuBLAS complex64 TN 64x32 sm80", false},
    {"maxwell_scudnn_128x64_relu_small_nn", "cuDNN fp32 - 128x64 sm50", true},
    {"volta_fp16_scudnn_fp16_128x64_relu_small_nn_v1", "cuDNN fp16 - 128x64 sm70", false},
    {"sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_tilesize64x64x8_stage3_ffma_execute_kernel__5x_cublas",
     "cuBLAS fp32 TN 64x64x8 sm80", true},
    {"sm86_xmma_gemm_f32f32_tf32f32_f32_nn_n_tilesize64x64x64_tensor16x8x8_trt",
     "TensorRT tf32 NN 64x64x64 sm86", false},
    {"sm90_xmma_fprop_implicit_gemm_bf16bf16_bf16f32_f32_nhwckrsc_nhwc_tilesize128x64x64",
     "cuDNN bf16 NHWC 128x64x64 sm90", false},
    {"void cutlass::Kernel2<cutlass_80_simt_sgemm_256x128_8x4_tn_align1>(T1::Params)",
     "CUTLASS fp32 TN 256x128 sm80", true},
    {"void cutlass::Kernel<cutlass_80_tensorop_s1688gemm_64x64_16x6_nn_align4>(P)",
     "CUTLASS tf32 NN 64x64 sm80", false},
    {"cutlass3x_sm90_tensorop_s64x128x8tf32gemm_f32_f32_f32_128x128x32_2x1x1_0_tnn_align4",
     "CUTLASS tf32 TN 128x128x32 sm90", false},
    {"void cutlass::Kernel<cutlass::gemm::kernel::Gemm<Mma<cutlass::gemm::GemmShape<(int)128, "
     "(int)64, (int)32>, cutlass::half_t, float>>>(P)",
     "CUTLASS fp16 - 128x64x32 -", false},
    {"void cudnn::detail::dgrad_engine<float, 128, 6>(int)", "cuDNN fp32 - - -", true},
    {"void cudnn::detail::dgrad_engine<__half, 128, 6>(int, float)", "cuDNN fp16 - - -", false},
    {"dgrad_engine", "cuDNN - - - -", false},
    {"void cask_cudnn::computeWgradBOffsetsKernel(P)", "- - - - -", false},
    {"void splitKreduce_kernel<float, float, float>(P)", "- - - - -", false},
    {"my_sgemm_wmma_128x128", "- - - - -", false},
    {"sm90_fp8_gemm_128x128", "- - - - -", false},
    {"cudnn_generated_fort_native_sdpa_sm80_flash_fprop_wmma_f16_64x64x128", "- - - - -", false},
};

static const char *or_dash(const char *fact)
{
    return fact ? fact : "-";
}

static void library_names_are_decoded(void **state)
{
    (void)state;
    struct arena arena = {0};
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        struct kernel_facts facts = kernel_decode(&arena, CASES[index].name);
        assert_string_equal(arena_format(&arena, "%s %s %s %s %s", or_dash(facts.library),
                                         or_dash(facts.type), or_dash(facts.layout),
                                         or_dash(facts.tile), or_dash(facts.architecture)),
                            CASES[index].facts);
    }
    arena_free(&arena);
}

static void products_on_cuda_cores_are_not_tuned(void **state)
{
    (void)state;
    for (size_t index = 0; index < COUNT_OF(CASES); index++) {
        const char *name = CASES[index].name;
        if (CASES[index].lacks_tensor_cores &&
            kernel_classify(name, kernel_category_of(name)).is_tuned) {
            fail_msg("wrong answer for %s", CASES[index].name);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(library_names_are_decoded),
        cmocka_unit_test(products_on_cuda_cores_are_not_tuned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
